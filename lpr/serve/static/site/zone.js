// Drawing a zone on a camera's picture, and the line that puts it in the site file.

const LEAST_AREA = 0.001; // of the picture; no plate's centre stays in less
const share = (value) => Math.round(100 * Math.min(Math.max(value, 0), 1)) / 100;
const side = (a, b, c) => Math.sign((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]));
const cross = ([a, b], [c, d]) => side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0;

function fault(corners) {
  if (corners.length < 3) return "Tap the zone's corners on the picture, in order. A plate counts while its centre is inside.";
  const sides = corners.map((corner, i) => [corner, corners[(i + 1) % corners.length]]);
  if (sides.some((one) => sides.some((other) => cross(one, other)))) return "The sides cross. Drag a corner, or undo it.";
  const area = Math.abs(sides.reduce((sum, [a, b]) => sum + a[0] * b[1] - b[0] * a[1], 0)) / 2;
  return area < LEAST_AREA ? "The zone is too thin. Drag its corners apart." : "";
}

export class ZoneEditor {
  corners = null; // null unless someone is drawing
  inForce = [];

  constructor(card, name) {
    this.part = (selector) => card.querySelector(selector);
    this.card = card;
    this.table = `[cameras.${/^[\w-]+$/.test(name) ? name : JSON.stringify(name)}]`;
    this.part(".draw").onclick = () => this.edit([]);
    this.part(".undo").onclick = () => this.edit(this.corners.slice(0, -1));
    this.part(".done").onclick = () => this.edit(null);
    this.part(".copy").onclick = () => this.copy();
    const figure = this.part("figure");
    let held = null;
    const move = ({ clientX, clientY }) => {
      const { x, y, width, height } = figure.getBoundingClientRect();
      this.corners[held] = [share((clientX - x) / width), share((clientY - y) / height)];
      this.draw();
    };
    figure.onpointerdown = (event) => {
      if (!this.corners) return;
      held = Number(event.target.dataset.corner ?? this.corners.length);
      figure.setPointerCapture(event.pointerId);
      move(event);
    };
    figure.onpointermove = (event) => held !== null && move(event);
    figure.onpointerup = figure.onpointercancel = () => (held = null);
  }

  show(zone) {
    this.inForce = zone ?? [];
    if (!this.corners) this.draw();
  }

  edit(corners) {
    this.corners = corners;
    this.card.classList.toggle("drawing", corners !== null);
    this.part(".editor").hidden = !corners;
    this.part(".draw").hidden = corners !== null;
    this.draw();
  }

  draw() {
    const corners = this.corners ?? [], problem = fault(corners), handles = this.part("g");
    this.part("polygon").setAttribute("points", (this.corners ?? this.inForce).join(" "));
    while (handles.children.length > corners.length) handles.lastChild.remove();
    corners.forEach(([x, y], i) => {
      const handle = handles.children[i] ?? handles.appendChild(document.createElementNS(handles.namespaceURI, "circle"));
      const attributes = { cx: `${100 * x}%`, cy: `${100 * y}%`, r: 8, "data-corner": i };
      for (const [name, value] of Object.entries(attributes)) handle.setAttribute(name, value);
    });
    this.part(".advice").textContent = problem || `Put this line under ${this.table} in the site file, and restart the site.`;
    this.part(".line").value = problem ? "" : `zone = [${corners.map(([x, y]) => `[${x}, ${y}]`).join(", ")}]`;
    Object.assign(this.part(".copy"), { disabled: Boolean(problem), textContent: "Copy" });
    this.part(".undo").disabled = !corners.length;
  }

  // navigator.clipboard is missing over plain HTTP, which is how most boxes are reached.
  copy() {
    this.part(".line").select();
    if (document.execCommand("copy")) this.part(".copy").textContent = "Copied";
  }
}
