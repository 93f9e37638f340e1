// A list of events, each of which opens its details.

import { fromTemplate, setText } from "../elements.js";
import { openDetails } from "./details.js";
import { showPicture } from "./files.js";
import { owner, plateOf, stay, verdict, when } from "./wording.js";

// Rows that are there already stay, so that a refresh moves no focus and fetches no picture twice.
export function showEvents(list, events, showsStay = () => true) {
  const rows = new Map([...list.children].map((row) => [row.dataset.id, row]));
  const ids = new Set(events.map((event) => event.id));
  for (const [id, row] of rows) if (!ids.has(id)) row.remove();
  let next = list.firstElementChild;
  for (const event of events) {
    const row = rows.get(event.id) ?? fromTemplate("event");
    fill(row, event, showsStay(event));
    if (row === next) next = row.nextElementSibling;
    else list.insertBefore(row, next);
  }
}

function fill(row, event, showsStay) {
  const part = (selector) => row.querySelector(selector), [words, kind] = verdict(event);
  row.dataset.id = event.id;
  Object.assign(part("button"), { className: `event ${kind}`, onclick: () => openDetails(event) });
  setText(part(".plate"), plateOf(event) || event.text);
  setText(part(".verdict"), words);
  setText(part(".who"), owner(event));
  setText(part(".when"), [when(event.local_time), event.camera, showsStay && stay(event)].filter(Boolean).join(" · "));
  showPicture(part("img"), `v1/events/${event.id}/crop`);
}
