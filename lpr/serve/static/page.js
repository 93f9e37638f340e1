import { answerSection, describe, problemSection } from "./answer.js";
import { byId } from "./elements.js";
import { askForToken, onSignIn, showSignedIn } from "./login.js";
import { Problem, getLimits, readPicture } from "./server.js";

const megabytes = (bytes) => `${Math.ceil(bytes / 1e5) / 10} MB`;

// The pictures that were last handed over. Those in `waiting` are still to be read.
let batch = { waiting: [], total: 0, failed: 0 };
let work = new AbortController();

function say(text, fault = false) {
  byId("status").textContent = text;
  byId("status").classList.toggle("fault", fault);
}

function begin(files) {
  work.abort();
  batch = { waiting: [...files], total: files.length, failed: 0 };
  byId("answers").replaceChildren();
  byId("retry").hidden = true;
  if (files.length) carryOn();
  else say("That is not a picture's file. Save the picture first, then choose or drop it.", true);
}

// Checks the token, then reads what is waiting. After a problem it takes up where it stopped.
async function carryOn() {
  work.abort();
  const { signal } = (work = new AbortController());
  byId("retry").hidden = true;
  say(batch.waiting.length ? `Reading ${batch.waiting[0].name}…` : "");
  try {
    const limits = await getLimits(signal);
    showSignedIn();
    while (batch.waiting.length) await readNext(limits, signal);
  } catch (problem) {
    if (signal.aborted) return;
    if (!(problem instanceof Problem)) throw problem;
    if (problem.status === 401) return askForToken(say);
    say(problem.message, true);
    byId("retry").hidden = false;
  }
}

async function readNext(limits, signal) {
  const [file] = batch.waiting;
  say(`Reading ${file.name}…`);
  let section, text, fault = false;
  try {
    await check(file, limits);
    signal.throwIfAborted();
    const answer = await readPicture(file, signal);
    [section, text] = [answerSection(answer, limits.sure_at), describe(answer)];
  } catch (problem) {
    if (!(problem instanceof Problem) || problem.mayPass || problem.status === 401) throw problem;
    const named = problem.message.startsWith(file.name);
    [section, text, fault] = [problemSection(), (named ? "" : `${file.name}: `) + problem.message, true];
  }
  signal.throwIfAborted();
  batch.waiting.shift();
  batch.failed += fault;
  byId("answers").append(section);
  if (batch.total === 1) return say(text, fault);
  section.querySelector(".about").textContent = text;
  say(`${batch.total - batch.failed} of ${batch.total} pictures were read.`, batch.failed > 0);
}

async function check(file, limits) {
  try {
    await file.stream().getReader().read();
  } catch {
    throw new Problem("this is a folder, or cannot be opened. Choose or drop the pictures themselves.", 400);
  }
  const room = limits.max_bytes - 1000; // the form around the picture counts too
  if (file.size > room) {
    throw new Problem(`it is ${megabytes(file.size)}, and the limit is ${megabytes(room)}. Reduce it.`, 413);
  }
}

for (const input of [byId("choose"), byId("camera")]) {
  input.addEventListener("change", () => {
    if (input.files.length) begin(input.files);
    input.value = ""; // so that the same file can be chosen again
  });
}
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") begin(event.dataTransfer.files);
  });
}
addEventListener("paste", ({ target, clipboardData }) => {
  if (clipboardData.files.length || target !== byId("token")) begin(clipboardData.files);
});
onSignIn(carryOn);
byId("retry").addEventListener("click", carryOn);
carryOn();
