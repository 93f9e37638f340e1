// A site's page. Each second it asks how the box is, so that a dead one never looks like a quiet night.

import { byId, element, setText } from "../elements.js";
import { askForToken, onSignIn, showSignedIn } from "../login.js";
import { Problem, send } from "../server.js";
import { cameras } from "./cameras.js";
import { inside, live, search } from "./views.js";
import { dateAndTime, setToday } from "./wording.js";

const VIEWS = { live, search, inside, cameras };
const POLL_MS = 1000, SILENCE_SECONDS = 5, NOTICE_MS = 10_000;
let round = 0, timer, lastHeard = "", notice = { text: "", until: 0 };

function say(text, fault = false) {
  setText(byId("status"), text);
  byId("status").classList.toggle("fault", fault);
}

// `changed` says that the view has just been opened, or the history edited.
async function refresh(changed) {
  clearTimeout(timer);
  const mine = ++round, view = showView();
  try {
    const [site, health] = await Promise.all(["v1/site", "health"].map((path) => send("GET", path, { seconds: SILENCE_SECONDS })));
    if (mine !== round) return;
    showSite(site, health);
    await view.refresh({ ...site, health }, changed);
    changed = false;
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem;
    if (mine !== round) return;
    byId("problems").replaceChildren();
    if (problem.status === 401) {
      document.querySelector("main").hidden = true;
      byId("details").close();
      return askForToken(say);
    }
    document.body.classList.add("stale");
    document.title = "No answer · lpr-edge";
    const since = lastHeard && ` since ${dateAndTime(lastHeard)}`;
    const silence = `No answer from the box${since}, so vehicles may be passing unseen. Check its power and network. This page keeps trying.`;
    say(problem.mayPass ? silence : problem.message, true);
  }
  if (mine === round) timer = setTimeout(refresh, POLL_MS, changed);
}

function showView() {
  const wanted = location.hash.slice(1), name = Object.hasOwn(VIEWS, wanted) ? wanted : "live";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    byId(`${link.hash.slice(1)}-view`).hidden = !link.ariaCurrent;
  }
  return VIEWS[name];
}

function showSite(site, health) {
  showSignedIn();
  setToday((lastHeard = site.local_time));
  setText(byId("clock"), dateAndTime(site.local_time));
  say(Date.now() < notice.until ? notice.text : "");
  document.body.classList.remove("stale");
  document.querySelector("main").hidden = false;
  const texts = problems(health);
  document.title = texts.length ? "Fault · lpr-edge" : "lpr-edge";
  if (byId("problems").textContent === texts.join("")) return;
  byId("problems").replaceChildren(...texts.map(linkToDetails));
}

function linkToDetails(textContent) {
  const item = element("li");
  item.append(element("a", { textContent, href: "#cameras" }));
  return item;
}

function problems({ cameras, lists, receivers, disk }) {
  const faulty = (parts, words) => Object.entries(parts).filter(([, part]) => !part.ok).map(([name, part]) => words(name, part));
  return [
    ...faulty(cameras, (name) => `Camera ${name} reads nothing`),
    ...faulty(receivers, (_, { address }) => `${address} is not taking events`),
    ...faulty(lists, (name) => `The list ${name} is broken; its last good version holds`),
    ...faulty({ disk }, (_, { problem }) => `Disk: ${problem}`),
  ];
}

addEventListener("hashchange", () => refresh(true));
addEventListener("historychange", ({ detail }) => {
  if (detail) notice = { text: detail, until: Date.now() + NOTICE_MS };
  refresh(true);
});
onSignIn(() => refresh(true));
refresh(true);
