// The form that asks for the token, and the button that forgets it.

import { byId } from "./elements.js";
import { hasToken, setToken } from "./server.js";

export function askForToken(say) {
  const wrong = hasToken();
  setToken("");
  say(wrong ? "That token is wrong. Enter the one that the server has as LPR_TOKEN." : "This server needs its token.", wrong);
  byId("login").hidden = false;
  byId("logout").hidden = true;
  byId("token").select();
}

export function showSignedIn() {
  byId("login").hidden = true;
  byId("logout").hidden = !hasToken();
}

export function onSignIn(carryOn) {
  byId("login").addEventListener("submit", (event) => {
    event.preventDefault();
    setToken(byId("token").value);
    carryOn();
  });
  byId("logout").addEventListener("click", () => {
    setToken("");
    location.reload();
  });
}
