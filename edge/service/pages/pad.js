// The signing area: it shows the tablet's live ink, or takes ink from the browser's pointer.

import { range } from "./picture.js";

const LARGEST_ZOOM = 4;
const FILL = 0.8;
const TAP_PX = 8; // a contact that stays within this has tapped or rested, and not written

export class Pad {
  #canvas;
  #onInk;
  #tablet = null; // where the points came from, unless from the browser
  #points = []; // [x, y, pressure or null, starts a stroke, seconds]
  #pointer = null; // the contact that writes now
  #byPen = false;
  #frame = 0;

  // `onInk` is called whenever the ink changes.
  constructor(canvas, onInk) {
    this.#canvas = canvas;
    this.#onInk = onInk;
    new ResizeObserver(() => this.#draw()).observe(canvas);
    canvas.addEventListener("pointerdown", (event) => this.#land(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    for (const end of ["pointerup", "pointercancel"]) canvas.addEventListener(end, (event) => this.#lift(event));
  }

  get empty() {
    return this.#points.length === 0;
  }

  set drawable(on) {
    this.#canvas.classList.toggle("drawable", on);
    if (!on) this.#pointer = null;
  }

  // From 0 to 1 of the window.
  get area() {
    const { left, top, right, bottom } = this.#canvas.getBoundingClientRect();
    const [width, height] = [innerWidth, innerHeight];
    return { left: left / width, top: top / height, right: right / width, bottom: bottom / height };
  }

  show(points, tablet) {
    this.#tablet = tablet;
    this.#add(points);
  }

  wipe() {
    this.#points = [];
    this.#tablet = this.#pointer = null;
    this.#byPen = false;
    this.#draw();
  }

  // The browser's ink in Penproof's CSV format, where y grows upwards.
  file() {
    const pressed = this.#points.every(([, , pressure]) => pressure !== null);
    let stroke = 0;
    const rows = this.#points.map(([x, y, pressure, starts, seconds]) => {
      stroke += starts;
      const row = [seconds - this.#points[0][4], x, -y].map((value) => value.toFixed(4));
      return [...row, stroke, ...(pressed ? [pressure] : [])].join();
    });
    return new Blob([[`t_s,x,y,stroke${pressed ? ",pressure" : ""}`, ...rows].join("\n")]);
  }

  #land(event) {
    if (event.button !== 0 || !this.#canvas.matches(".drawable")) return;
    const pen = event.pointerType === "pen";
    // A pen outranks the hand that holds it, and a finger outranks a palm that only rests.
    if (this.#byPen && !pen) return;
    if (pen && !this.#byPen) this.wipe();
    if (this.#pointer !== null) {
      if (!isTap(this.#lastStroke)) return;
      this.#points.length -= this.#lastStroke.length;
    }
    this.#byPen = pen;
    this.#pointer = event.pointerId;
    this.#canvas.setPointerCapture(event.pointerId);
    this.#add([this.#sample(event, true)]);
  }

  #lift(event) {
    if (event.pointerId !== this.#pointer) return;
    this.#pointer = null;
    // The browser cancels a contact that it finds to be a palm.
    if (event.type === "pointercancel") this.#points.length -= this.#lastStroke.length;
    // A tap before any writing is the second half of a double tap on a button.
    if (this.empty || isTap(this.#points)) this.wipe();
    this.#add([]);
  }

  get #lastStroke() {
    return this.#points.slice(this.#points.findLastIndex(([, , , starts]) => starts));
  }

  #move(event) {
    if (event.pointerId !== this.#pointer) return;
    const events = event.getCoalescedEvents?.() ?? [];
    this.#add((events.length ? events : [event]).map((each) => this.#sample(each, false)));
  }

  // From the canvas's corner, so that scrolling between two strokes moves neither.
  #sample({ clientX, clientY, pointerType, pressure, timeStamp }, starts) {
    const { left, top } = this.#canvas.getBoundingClientRect();
    return [clientX - left, clientY - top, pointerType === "pen" ? pressure : null, starts, timeStamp / 1000];
  }

  #add(points) {
    this.#points = this.#points.concat(points);
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
    this.#onInk();
  }

  // How a point becomes a place on the canvas, in CSS pixels.
  #placer({ left, top, width, height }) {
    if (!this.#tablet) return ([x, y]) => [x, y];
    if (this.#tablet.on_screen) return ([x, y]) => [x * innerWidth - left, y * innerHeight - top];
    // A signature is small on a separate tablet, so the view closes in on it.
    const { aspect } = this.#tablet;
    const [x0, x1] = range(this.#points.map(([x]) => x * aspect));
    const [y0, y1] = range(this.#points.map(([, y]) => y));
    const scale = Math.min(LARGEST_ZOOM * height, (FILL * width) / (x1 - x0), (FILL * height) / (y1 - y0));
    return ([x, y]) => [width / 2 + scale * (x * aspect - (x0 + x1) / 2), height / 2 + scale * (y - (y0 + y1) / 2)];
  }

  // Each point bends a curve between the midpoints on either side of it.
  #draw() {
    const box = this.#canvas.getBoundingClientRect();
    this.#canvas.width = box.width * devicePixelRatio;
    this.#canvas.height = box.height * devicePixelRatio;
    if (this.empty) return;
    const context = this.#canvas.getContext("2d");
    const { color, fontSize } = getComputedStyle(this.#canvas);
    const places = this.#points.map(this.#placer(box));
    const between = ([ax, ay], [bx, by]) => [(ax + bx) / 2, (ay + by) / 2];
    context.scale(devicePixelRatio, devicePixelRatio);
    context.strokeStyle = color;
    context.lineCap = "round";
    this.#points.forEach(([, , pressure, starts], index) => {
      const here = places[index];
      const before = (!starts && places[index - 1]) || here;
      const after = this.#points[index + 1]?.[3] === false ? places[index + 1] : [here[0] + 0.1, here[1]];
      context.lineWidth = parseFloat(fontSize) * (0.06 + 0.13 * (pressure ?? 0.5));
      context.beginPath();
      context.moveTo(...between(before, here));
      context.quadraticCurveTo(...here, ...between(here, after));
      context.stroke();
    });
  }
}

const isTap = (points) => points.every(([x, y]) => Math.hypot(x - points[0][0], y - points[0][1]) < TAP_PX);
