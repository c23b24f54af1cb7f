// A pen display's part in the signing screen. The browser never hears the pen, so this presses the
// button under each tap that the daemon reports, and draws the crosses of `penproof calibrate`.

import { html } from "../view.js";

// The daemon trusts a calibration only while this stays as it was.
export const windowShape = () => ({ width: innerWidth, height: innerHeight, angle: screen.orientation.angle });

const buttonAt = ([x, y]) => document.elementFromPoint(x * innerWidth, y * innerHeight)?.closest("button:enabled");

let lastTap = 0;

// Taps in the first state after a break were made while the screen showed something else.
export function pressTapped(taps, afterBreak) {
  if (afterBreak) lastTap = taps.at(-1)?.number ?? 0;
  for (const { number, landed, lifted, double } of taps.filter((tap) => tap.number > lastTap)) {
    lastTap = number;
    const button = buttonAt(landed);
    if (!button || button !== buttonAt(lifted)) continue;
    button.animate({ filter: ["brightness(0.75)", "none"] }, 200);
    button.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: double ? 2 : 1 }));
  }
}

// Only an administrator sees this, so it is in English like the commands.
export const Cross = ({ at: [x, y], number, of, again }) => html`
  <section id="calibration" class="view shown" lang="en" dir="ltr">
    <div data-fit>
      <h1 tabindex="-1" data-focus>Tap the centre of cross ${number} of ${of}</h1>
      <p class="soft">${again ? "Those taps did not match the crosses." : "Use the pen or finger that customers sign with."}</p>
      <p class="soft">If the tablet has no screen, wait two minutes.</p>
    </div>
    <svg viewBox="-10 -10 20 20" aria-hidden="true" style=${{ left: `${100 * x}%`, top: `${100 * y}%` }}>
      <path d="M-10 0H10M0-10V10" /><circle r="5" />
    </svg>
  </section>
`;
