// Pictures and downloads. They need the token, which a plain link or <img> would not send.

import { element } from "../elements.js";
import { Problem, send } from "../server.js";

const KEEP_DOWNLOAD_MS = 60_000; // the browser has begun to save it by then

// Shows the picture at `path`, unless it is there already. With `again` it is fetched anew.
export async function showPicture(image, path, again = false) {
  if (image.dataset.path === path && !again) return;
  if (image.dataset.path !== path) image.removeAttribute("src"); // never the last car's picture
  image.dataset.path = path;
  try {
    const blob = await send("GET", path, { type: "blob", seconds: 10 });
    if (image.dataset.path !== path) return;
    const url = (image.src = URL.createObjectURL(blob));
    await image.decode().catch(() => {});
    URL.revokeObjectURL(url);
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem;
    if (problem.mayPass && !again) delete image.dataset.path; // so that the next refresh asks again
  }
}

export async function download(button, path, name) {
  const label = button.textContent;
  Object.assign(button, { disabled: true, textContent: "Preparing…" });
  try {
    const href = URL.createObjectURL(await send("GET", path, { type: "blob" }));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_DOWNLOAD_MS);
  } finally {
    Object.assign(button, { disabled: false, textContent: label });
  }
}
