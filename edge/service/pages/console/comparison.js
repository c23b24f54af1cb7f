// What helps a teller to decide: how near the call was, and where the signature differs.

import { Picture, placeOnScale, Playback, Scale } from "../picture.js";
import { Component, html, t } from "../view.js";
import { caption, decimal, Figure, sentences } from "./parts.js";

const KINDS = ["shape", "speed", "pressure"];

export function Verdict({ referral: { score, reasons }, thresholds }) {
  const place = placeOnScale(score, thresholds);
  const nearness = place < 1 / 3 ? "low" : place < 2 / 3 ? "middle" : place < 1 ? "high" : "above";
  const names = ["reject", "refer", "accept"].map((name) => t(`scale.${name}`));
  return html`
    <div class="verdict">
      <div>
        <p><b>${t(`scale.${nearness}`)}</b> <span class="soft">${t("scale.score", { score: decimal(score, 2) })}</span></p>
        <p>${sentences(reasons)}</p>
      </div>
      <${Scale} score=${score} thresholds=${thresholds} names=${names} />
    </div>
  `;
}

export class Comparison extends Component {
  state = { chosen: 0, overlaid: false, hidden: [] };

  legend({ marks }, { hidden }) {
    const kinds = KINDS.filter((kind) => marks.some((mark) => mark.kind === kind));
    const toggle = (kind) => this.setState({ hidden: hidden.includes(kind) ? hidden.filter((other) => other !== kind) : [...hidden, kind] });
    return html`
      <span class="soft">${t(kinds.length ? "marks.label" : "marks.none")}</span>
      ${kinds.map(
        (kind) => html`
          <label class="legend ${kind}">
            <input type="checkbox" checked=${!hidden.includes(kind)} onChange=${() => toggle(kind)} /> ${t(`marks.${kind}`)}
          </label>
        `,
      )}
    `;
  }

  render({ signature, references, marks }, { chosen, overlaid, hidden }) {
    const reference = references[chosen];
    const marked = overlaid ? [] : marks.filter(({ kind }) => !hidden.includes(kind));
    const thumbnail = (each, index) => html`
      <button aria-pressed=${index === chosen} onClick=${() => this.setState({ chosen: index })}>
        <${Picture} signature=${each} label=${`${t("picture.reference")} ${index + 1}`} />
        <small>${caption(each)}</small>
      </button>
    `;
    return html`
      <${Playback} signatures=${[signature, reference]}>
        ${(seconds, play) => html`
          <div class="pair">
            <${Figure} signature=${signature} marks=${marked} under=${overlaid && reference} seconds=${seconds} />
            ${!overlaid && html`<${Figure} signature=${reference} seconds=${seconds} />`}
          </div>
          <div class="actions tools">
            <div class="actions">${overlaid ? html`<span class="soft">${t("picture.overlaid")}</span>` : this.legend(this.props, this.state)}</div>
            <button aria-pressed=${overlaid} onClick=${() => this.setState({ overlaid: !overlaid })}>${t("picture.overlay")}</button>
            <button onClick=${play}>${t("picture.play")}</button>
          </div>
        `}
      <//>
      <div class="thumbnails">${references.map(thumbnail)}</div>
    `;
  }
}
