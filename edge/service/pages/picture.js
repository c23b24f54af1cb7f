// A stored signature as a picture that can be played back at the speed it was written.

const SVG = "http://www.w3.org/2000/svg";

export class Picture {
  constructor({ strokes }, label) {
    const points = strokes.flat();
    const [left, right] = range(points.map(([, x]) => x));
    const [bottom, top] = range(points.map(([, , y]) => y));
    const margin = 0.05 * Math.max(right - left, top - bottom);
    const box = [left - margin, -top - margin, right - left + 2 * margin, top - bottom + 2 * margin];
    this.strokes = strokes;
    this.seconds = points.at(-1)[0];
    this.element = document.createElementNS(SVG, "svg");
    this.element.classList.add("picture");
    this.element.role = "img";
    this.element.ariaLabel = label;
    this.element.setAttribute("viewBox", box.join(" "));
    this.element.append(...strokes.map(() => document.createElementNS(SVG, "polyline")));
    this.#drawUntil(Infinity);
  }

  play() {
    const started = (this.started = performance.now());
    const frame = () => {
      if (started !== this.started) return;
      const seconds = (performance.now() - started) / 1000;
      this.#drawUntil(seconds);
      if (seconds < this.seconds) requestAnimationFrame(frame);
    };
    frame();
  }

  #drawUntil(seconds) {
    this.strokes.forEach((stroke, index) => {
      const drawn = stroke.filter(([t]) => t <= seconds).map(([, x, y]) => `${x},${-y}`);
      // The first point twice, so that a dot shows.
      this.element.children[index].setAttribute("points", [drawn[0], ...drawn].join(" "));
    });
  }
}

export const range = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
