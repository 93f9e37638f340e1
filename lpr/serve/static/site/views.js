// The guard's views: live, search and inside. `refresh` is called each second while one is open.

import { byId, element, setText } from "../elements.js";
import { Problem, send } from "../server.js";
import { showFrame } from "./details.js";
import { showEvents } from "./events.js";
import { download } from "./files.js";
import { counted, dateAndTime } from "./wording.js";

const LIVE_ROWS = 30, INSIDE_ROWS = 200, TYPING_MS = 250;

function view(name) {
  const section = byId(`${name}-view`), [form, summary, list] = ["form", ".summary", ".events"].map((s) => section.querySelector(s));
  let latest = 0;
  return {
    form,
    list,
    filters: () => Object.fromEntries(new FormData(form)),
    say(text, fault = false) {
      setText(summary, text);
      summary.classList.toggle("fault", fault);
    },
    // The answer, or null if it failed or a later question has been asked meanwhile.
    async ask(path, parameters) {
      const mine = ++latest;
      try {
        const answer = await send("GET", `${path}?${new URLSearchParams(parameters)}`, { seconds: 10 });
        return mine === latest ? answer : null;
      } catch (problem) {
        if (!(problem instanceof Problem)) throw problem;
        if (mine === latest) this.say(problem.message, true);
        if (mine === latest && problem.status === 400) showEvents(list, []);
        return null;
      }
    },
  };
}

function onEdit(form, work) {
  let timer;
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(work, TYPING_MS);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    clearTimeout(timer);
    work();
  });
}

export const live = {
  ...view("live"),
  async refresh() {
    const answer = await this.ask("v1/events", { limit: LIVE_ROWS });
    if (!answer) return;
    // A vehicle that was unsure and then sure has two events, of which only the later is news.
    const events = answer.events.filter((event, i, all) => all.findIndex((e) => e.vehicle === event.vehicle) === i);
    this.say(events.length ? "" : "No vehicle yet. Each appears here as it is read.");
    showEvents(this.list, events, (event) => event.role === "exit");
    byId("newest").hidden = !events.length;
    if (events.length) showFrame(byId("newest"), events[0]);
  },
};

export const inside = {
  ...view("inside"),
  async refresh({ cameras } = this.site) {
    this.site = { cameras };
    const answer = await this.ask("v1/inside", { ...this.filters(), limit: INSIDE_ROWS });
    if (!answer) return;
    const { events, count } = answer, roles = new Set(cameras.map((camera) => camera.role));
    let text = `${counted(count, "vehicle")} seen at an entry, and not since at an exit.`;
    if (events.length < count) text += ` Shown: ${events.length}.`;
    if (!roles.has("entry") || !roles.has("exit")) text += ' This needs cameras with role = "entry" and "exit" in the site file.';
    this.say(text);
    showEvents(this.list, events);
  },
};

export const search = {
  ...view("search"),
  events: [],
  // Results hold still while they are read, so only opening the view or a change runs it again.
  refresh(site, changed) {
    this.oldest = site.oldest;
    const menu = this.form.elements.camera;
    if (menu.length === 1) menu.append(...site.cameras.map(({ name }) => element("option", { value: name, textContent: name })));
    if (changed) return this.run();
  },
  async run(cursor = "") {
    const answer = await this.ask("v1/events", { ...this.filters(), cursor });
    byId("more").hidden = !answer?.next;
    if (!answer) return;
    this.events = [...(cursor ? this.events : []), ...answer.events];
    this.next = answer.next;
    const found = `${answer.next ? "The newest " : ""}${counted(this.events.length, "event")}.`;
    const reach = this.oldest ? ` The history goes back to ${dateAndTime(this.oldest).slice(0, 16)}.` : "";
    this.say(`${this.events.length ? found : "Nothing found."}${reach} Times are the box's.`);
    showEvents(this.list, this.events);
  },
};

onEdit(inside.form, () => inside.refresh());
onEdit(search.form, () => search.run());
byId("more").addEventListener("click", () => search.run(search.next));
byId("export").addEventListener("click", ({ target }) =>
  download(target, `v1/events.csv?${new URLSearchParams(search.filters())}`, "events.csv")
    .catch((problem) => search.say(problem.message, true)),
);
