// Stored signatures as pictures, and a score as a place on a scale.

import { Component, html } from "./view.js";

const MARGIN = 0.06; // of the picture's longer side

export const range = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];

export const duration = ({ strokes }) => strokes.at(-1).at(-1)[0];

// Centred and scaled alike, as the scorer sees them, so that two can be laid over each other.
function normalised({ strokes }) {
  const points = strokes.flat();
  const mean = (value) => points.reduce((sum, point) => sum + value(point), 0) / points.length;
  const [middleX, middleY] = [mean(([, x]) => x), mean(([, , y]) => y)];
  const radius = Math.sqrt(mean(([, x, y]) => (x - middleX) ** 2 + (y - middleY) ** 2)) || 1;
  return strokes.map((stroke) => stroke.map(([t, x, y]) => [t, (100 * (x - middleX)) / radius, (100 * (middleY - y)) / radius]));
}

// What was written between two times. A stroke's first point comes twice, so that a dot shows.
const polylines = (strokes, from, until) =>
  strokes
    .map((stroke) => stroke.filter(([t]) => from <= t && t <= until).map(([, x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`))
    .map((points) => points.length > 0 && html`<polyline points=${[points[0], ...points].join(" ")} />`);

// `under` is a second signature to show beneath; `marks` are spans of time to highlight.
export function Picture({ signature, label, under, marks = [], seconds = Infinity }) {
  const [ink, beneath] = [normalised(signature), under ? normalised(under) : []];
  const points = [...ink, ...beneath].flat();
  const [[left, right], [top, bottom]] = [1, 2].map((axis) => range(points.map((point) => point[axis])));
  const margin = MARGIN * Math.max(right - left, bottom - top);
  const box = [left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin];
  return html`
    <svg class="picture" role="img" aria-label=${label} viewBox=${box.join(" ")}>
      ${marks.map(({ kind, start_s, end_s }) => html`<g class="mark ${kind}">${polylines(ink, start_s, Math.min(end_s, seconds))}</g>`)}
      ${under && html`<g class="under">${polylines(beneath, 0, seconds)}</g>`}
      <g>${polylines(ink, 0, seconds)}</g>
    </svg>
  `;
}

// Its child is a function of the seconds played so far, and of a function that starts playing.
export class Playback extends Component {
  state = { seconds: Infinity };

  play = () => {
    const started = performance.now();
    const longest = Math.max(...this.props.signatures.map(duration));
    const step = () => {
      const seconds = (performance.now() - started) / 1000;
      this.setState({ seconds: seconds < longest ? seconds : Infinity });
      if (seconds < longest) this.frame = requestAnimationFrame(step);
    };
    cancelAnimationFrame(this.frame);
    step();
  };

  componentWillUnmount() {
    cancelAnimationFrame(this.frame);
  }

  render({ children }, { seconds }) {
    return children(seconds, this.play);
  }
}

// 0 at the threshold for a reject, and 1 at that for an accept.
export const placeOnScale = (score, { reject, accept }) => (score - reject) / (accept - reject || 1);

// Three equal bands, with `names` for reject, refer and accept. The text beside it says the same.
export function Scale({ score, thresholds, names }) {
  const place = Math.max(-0.95, Math.min(placeOnScale(score, thresholds), 1.95));
  return html`
    <div class="scale" aria-hidden="true">
      <div>
        ${["bad", "doubt", "good"].map((tone, band) => html`<span class=${tone}>${names[band]}</span>`)}
        <i style=${{ left: `${(100 * (place + 1)) / 3}%` }}></i>
      </div>
    </div>
  `;
}
