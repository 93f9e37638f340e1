// One event in full: its pictures, and correcting or erasing it.

import { byId } from "../elements.js";
import { Problem, send } from "../server.js";
import { showPicture } from "./files.js";
import { counted, dateAndTime, fillFacts, plateOf, stay, verdict } from "./wording.js";

const dialog = byId("details"), typed = byId("correction").elements.text;
let shown;

export function openDetails(event) {
  fill(event);
  tell("");
  dialog.showModal();
}

// The event's frame, with a box around its plate, since a frame may show several vehicles.
export async function showFrame(figure, event) {
  const [x0, y0, x1, y1] = (event.place ?? [0, 0, 0, 0]).map((share) => 100 * share);
  const place = figure.querySelector(".place");
  place.hidden = !event.place;
  Object.assign(place.style, { left: `${x0}%`, top: `${y0}%`, width: `${x1 - x0}%`, height: `${y1 - y0}%` });
  await showPicture(figure.querySelector("img"), `v1/events/${event.id}/picture`);
}

function fill(event) {
  shown = event;
  const plate = plateOf(event), { listed, visit } = event;
  byId("details-plate").textContent = plate || event.text;
  typed.value = plate;
  showFrame(dialog.querySelector("figure"), event);
  showPicture(dialog.querySelector(".crop"), `v1/events/${event.id}/crop`);
  fillFacts(dialog.querySelector("dl"), [
    ["Verdict", verdict(event)[0], listed?.deny],
    ["Time", dateAndTime(event.local_time)],
    ["Camera", event.camera + (event.role ? `, ${event.role} lane` : "")],
    ["Read as", `${event.text}, with a confidence of ${(100 * event.confidence).toFixed(1)}%`],
    ["Or perhaps", event.candidates.map(({ text }) => text).filter((text) => text !== event.text).join(", ")],
    ["Came in", visit && dateAndTime(visit.entered)],
    ["Left", visit && `${visit.left ? dateAndTime(visit.left) : "Not yet"}; ${stay(event)}`],
    ["List", listed?.name],
    ...Object.entries(listed?.columns ?? {}).map(([name, cell]) => [name.replaceAll("_", " "), cell]),
  ]);
  byId("undo").hidden = event.corrected === null;
  byId("left").hidden = !visit || visit.left !== null;
  byId("erase").hidden = !plate;
  byId("confirm").hidden = true;
}

function tell(text, fault = false) {
  Object.assign(byId("outcome"), { textContent: text, className: fault ? "fault" : "" });
  if (text) byId("outcome").scrollIntoView({ block: "nearest" });
}

// Runs a change, and has the page behind the dialog show it.
async function change(work) {
  try {
    dispatchEvent(new CustomEvent("historychange", { detail: await work() }));
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem;
    tell(problem.message, true);
  }
}

const correct = (method, text) =>
  change(async () => {
    fill(await send(method, `v1/events/${shown.id}/correction`, { body: JSON.stringify({ text }) }));
    tell(method === "PUT" ? "Saved. The original read is kept." : "The correction is taken back.");
  });

const forPlate = (path) => send("DELETE", `${path}?${new URLSearchParams({ plate: plateOf(shown) })}`);

byId("correction").addEventListener("submit", (event) => {
  event.preventDefault();
  correct("PUT", typed.value);
});
byId("no-plate").addEventListener("click", () => correct("PUT", ""));
byId("undo").addEventListener("click", () => correct("DELETE"));
byId("left").addEventListener("click", () =>
  change(async () => {
    await forPlate("v1/inside");
    dialog.close();
    return `${plateOf(shown)} is no longer counted as inside.`;
  }),
);
byId("erase").addEventListener("click", () => {
  byId("confirm").hidden = false;
  byId("confirm").querySelector("p").textContent =
    `This erases every event and picture of ${plateOf(shown)}, and cannot be undone. It changes no list.`;
  byId("really").scrollIntoView({ block: "nearest" });
});
byId("really").addEventListener("click", () =>
  change(async () => {
    const { erased, not_searched: damaged } = await forPlate("v1/events");
    dialog.close();
    const rest = damaged.length ? ` It may still be in ${damaged.join(", ")}, which you can delete.` : "";
    return `Erased ${counted(erased, "event")} of ${plateOf(shown)}.${rest}`;
  }),
);
byId("close").addEventListener("click", () => dialog.close());
