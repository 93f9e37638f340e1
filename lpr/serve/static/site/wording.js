// Events and times in words. Times are cut from the box's own text, so no browser's zone shifts them.

import { element } from "../elements.js";

let today = "";
export const setToday = (localTime) => (today = localTime.slice(0, 10));
export const dateAndTime = (localTime) => localTime.slice(0, 19).replace("T", " ");
export const when = (localTime) => dateAndTime(localTime).replace(`${today} `, "");
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function duration(seconds) {
  const minutes = Math.floor(seconds / 60), hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${counted(Math.floor(hours / 24), "day")} ${hours % 24} h`;
  if (hours) return `${hours} h ${minutes % 60} min`;
  return minutes ? `${minutes} min` : "under a minute";
}

export const plateOf = (event) => event.corrected ?? event.text;

// What the guard should make of it, and the class that colours it.
export function verdict(event) {
  if (event.corrected === "") return ["Not a plate", ""];
  if (plateOf(event) !== event.text) return [`Corrected from ${event.text}`, ""];
  if (event.listed?.deny) return ["Barred", "barred"];
  if (event.listed) return [event.match ? "Allowed" : "Listed", "listed"];
  if (event.corrected) return ["Confirmed", ""];
  if (!event.whole) return ["Partly hidden", "unsure"];
  return event.sure ? ["Not listed", ""] : ["Unsure", "unsure"];
}

// The list's row belongs to the text that was read, and so not to a plate that was corrected.
export function owner(event) {
  if (!event.listed || plateOf(event) !== event.text) return "";
  const cells = Object.entries(event.listed.columns).filter(([name, cell]) => cell && !name.startsWith("valid_"));
  return [event.listed.name, ...cells.map(([, cell]) => cell)].join(" · ");
}

export function stay({ visit }) {
  if (!visit) return "";
  return `${visit.left ? "stayed" : "inside for"} ${duration(visit.seconds)}`;
}

// Each row is a name, a text and whether it is a fault. One with no text is left out.
export function fillFacts(list, rows) {
  const shown = rows.filter(([, text]) => text), key = JSON.stringify(shown);
  if (list.shown === key) return;
  list.shown = key;
  const pair = ([name, text, fault]) => [
    element("dt", { textContent: name }),
    element("dd", { textContent: text, className: fault ? "fault" : "" }),
  ];
  list.replaceChildren(...shown.flatMap(pair));
}
