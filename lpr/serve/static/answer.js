// One picture's answer as elements: the texts first, then the picture, then each plate's details.

import { fromTemplate } from "./elements.js";

const jpeg = (base64) => `data:image/jpeg;base64,${base64}`;
const percent = (score) => (score < 0.0005 ? "< 0.1%" : `${(100 * score).toFixed(1)}%`);

export function describe(answer) {
  const count = answer.results.length;
  const found = count ? `${count} plate${count > 1 ? "s" : ""}` : "no plate";
  const advice = count ? "" : ". Try a closer or sharper picture, taken from in front.";
  return `${answer.filename}: ${found}, in ${answer.processing_time.toFixed(1)} ms${advice}`;
}

export function answerSection(answer, sureAt) {
  const section = fromTemplate("answer");
  const part = (selector) => section.querySelector(selector);
  part("img").src = jpeg(answer.picture);
  part("svg").setAttribute("viewBox", `0 0 ${answer.image_width} ${answer.image_height}`);
  answer.results.forEach((plate, i) => {
    const { xmin, ymin, xmax, ymax } = plate.box;
    const sure = plate.whole && plate.score >= sureAt;
    const box = outline(part("svg"), [xmin, ymin, xmax, ymin, xmax, ymax, xmin, ymax]);
    const marked = [heading(plate, sure), box, tag(plate, sure, answer)];
    box.classList.add("plate");
    for (const element of marked) element.classList.toggle("unsure", !sure);
    part(".texts").append(marked[0]);
    part("svg").append(...answer.rows[i].map((row) => outline(part("svg"), row.corners)), box);
    part("figure").append(marked[2]);
    part(".details").append(details(plate, answer.rows[i]));
  });
  return section;
}

export function problemSection() {
  const section = fromTemplate("answer");
  section.replaceChildren(section.querySelector(".about"));
  section.classList.add("fault");
  return section;
}

function heading(plate, sure) {
  const item = fromTemplate("text");
  let verdict = percent(plate.score);
  if (!plate.whole) verdict = "Part of the plate seems hidden or cut off. Take it again, with all of it in view.";
  else if (!sure) verdict = `Unsure, ${verdict}. Check it against the picture.`;
  item.querySelector("h2").textContent = plate.plate.toUpperCase();
  item.querySelector("p").textContent = verdict;
  return item;
}

function outline(svg, corners) {
  const polygon = document.createElementNS(svg.namespaceURI, "polygon");
  polygon.setAttribute("points", corners.flat().join(" "));
  return polygon;
}

// It sits on the side of the box that faces the picture's middle, and so stays inside the picture.
function tag({ plate, box }, sure, { image_width: width, image_height: height }) {
  const label = Object.assign(document.createElement("span"), { className: "tag" });
  label.textContent = plate.toUpperCase() + (sure ? "" : "?");
  const share = (value, whole) => `${(100 * value) / whole}%`;
  if (box.xmin + box.xmax <= width) label.style.left = share(box.xmin, width);
  else label.style.right = share(width - box.xmax, width);
  if (box.ymin + box.ymax <= height) label.style.top = `min(${share(box.ymax, height)}, 100% - 1.4em)`;
  else label.style.bottom = `min(${share(height - box.ymin, height)}, 100% - 1.4em)`;
  return label;
}

function details(plate, rows) {
  const article = fromTemplate("plate");
  for (const row of rows) {
    article.querySelector(".rows").append(Object.assign(new Image(), { src: jpeg(row.picture), alt: row.text }));
  }
  for (const { plate: text, score } of plate.candidates) {
    const line = article.querySelector("tbody").insertRow();
    line.insertCell().textContent = text.toUpperCase();
    line.insertCell().textContent = percent(score);
    line.insertCell().append(Object.assign(document.createElement("progress"), { value: score }));
  }
  return article;
}
