// The installer's view: each camera with its zone and mounting, then the lists, receivers and disk.

import { byId, fromTemplate, setText } from "../elements.js";
import { download, showPicture } from "./files.js";
import { counted, dateAndTime, duration, fillFacts, when } from "./wording.js";
import { ZoneEditor } from "./zone.js";

const STATES = { up: "Up", down: "Down", starting: "Starting", ended: "A video file, read to its end" };
const CHANGES = { camera_up: "up", camera_down: "down", error: "unreadable" };
const size = (bytes) => (bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`);
const cards = new Map();

export const cameras = {
  async refresh(site) {
    fillFacts(byId("parts"), [...listFacts(site.health), ...receiverFacts(site.health), ...diskFacts(site)]);
    await Promise.all(site.cameras.map((camera) => showCamera(camera, site.health.cameras[camera.name])));
  },
};

async function showCamera(camera, health) {
  if (!cards.has(camera.name)) {
    const card = byId("camera-list").appendChild(fromTemplate("camera"));
    cards.set(camera.name, [card, new ZoneEditor(card, camera.name)]);
  }
  const [card, editor] = cards.get(camera.name), age = health.picture_age_seconds;
  setText(card.querySelector("h3"), camera.name + (camera.role ? ` · ${camera.role} lane` : ""));
  card.classList.toggle("down", !health.ok);
  editor.show(camera.zone);
  const change = ({ local_time, type, reason }) => `${when(local_time)} ${CHANGES[type]}${reason && `: ${reason}`}`;
  fillFacts(card.querySelector("dl"), [
    ["State", STATES[health.state] + (health.ok ? "" : `: ${health.problem}`), !health.ok],
    ["Picture", !health.ok && age !== null && `From ${duration(age)} ago`],
    ["Zone", camera.zone ? "Only plates in the green area count" : "None: the whole picture counts"],
    ...mountingFacts(camera),
    ["Outages", camera.outages.map(change).join("\n")],
  ]);
  await showPicture(card.querySelector("img"), `v1/cameras/${encodeURIComponent(camera.name)}/picture`, true);
}

// A plate in view comes first, so that the figures follow the camera as it is zoomed and turned.
function mountingFacts({ mounting_now: now, mounting: recent }) {
  const mounting = now ?? recent;
  if (!mounting) return [["Plates", "None read since the start. Put a car where drivers stop, to see its plate's size and tilt. If one is there, zoom in."]];
  const { plates, width, letter_height: height, least_letter_height: least, tilt, most_tilt: most } = mounting;
  const small = height < least, steep = tilt > most;
  return [
    ["Measured", now ? "On the nearest plate in view" : `As the median of ${counted(plates, "recent read")}`],
    ["Letters", `${height} pixels high; ${least} are needed. ${small ? "Zoom in, or use the camera's main stream." : "Good."}`, small],
    ["Tilt", `${tilt}°; up to ${most}° is fine. ${steep ? "Level the camera, or aim it more along the lane." : "Good."}`, steep],
    ["Plate", `${width} pixels wide`],
  ];
}

const orFault = (name, text, { problem }) => [name, problem ? `${text}\n${problem}` : text, Boolean(problem)];
const listFacts = ({ lists }) =>
  Object.entries(lists).map(([name, list]) => orFault(name, `${list.deny ? "A deny" : "An allow"} list of ${counted(list.plates, "plate")}`, list));
const receiverFacts = ({ receivers }) =>
  Object.entries(receivers).map(([name, each]) => orFault(name, `${each.address}, ${each.waiting} waiting`, each));

function diskFacts({ health: { disk, lost }, oldest, keep_days: days, keep_gb: gigabytes }) {
  const limits = [days && counted(days, "day"), gigabytes && `${gigabytes} GB`].filter(Boolean).join(" or ");
  return [
    orFault("Disk", `${size(disk.used_bytes)} used, ${size(disk.free_bytes)} free`, disk),
    ["History", `${oldest ? `Goes back to ${dateAndTime(oldest).slice(0, 16)}` : "Empty"}. Kept for ${limits || "ever"}.`],
    ["Lost", lost && `${lost} events or pictures since the start; the log says why`, true],
  ];
}

byId("corrections").addEventListener("click", ({ target }) =>
  download(target, "v1/corrections.zip", "corrections.zip")
    .catch((problem) => dispatchEvent(new CustomEvent("historychange", { detail: problem.message }))),
);
