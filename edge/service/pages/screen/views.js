// What the signing screen can show. These functions only draw; screen.js says which, and acts.

import { html, language, Line, Lines, t, texts } from "../view.js";

const TICK = "M14 25l7 7 13-15";
const CLOCK = "M24 11a13 13 0 1 0 .01 0M24 17v7l5 3";
const ALERT = "M24 13v14M24 35v.1";
const SYMBOLS = {
  accept: TICK,
  enrolled: TICK,
  refer: "M18 19a6 6 0 1 1 9.5 4.9c-2.2 1.5-3.5 2.5-3.5 5.1M24 35v.1",
  reject: "M16 16l16 16M32 16L16 32",
  locked: "M15 22h18v13H15zM18.5 22v-4.5a5.5 5.5 0 0 1 11 0V22",
  "timed-out": CLOCK,
  busy: CLOCK,
  unplugged: "M20 11v7M28 11v7M15 18h18v5a9 9 0 0 1-18 0zM24 32v6",
  welcome: "M13 35l2-7 15-15 5 5-15 15zM27 16l5 5",
  stick: "M18 21h12v13a3 3 0 0 1-3 3h-6a3 3 0 0 1-3-3zM20 21v-9h8v9",
  turn: "M24 12a6 6 0 1 0 .01 0M13 36a11 9 0 0 1 22 0",
};
const LONG_SUMMARY = 240; // characters; a longer one takes more of the pad's room

// In the digits of the keypad, which runs from 1 to 9 and then 0.
export function digits(value) {
  const own = [...texts["keys.digits"]];
  const isDigits = own.length === 10 && own.every((key) => /\p{Nd}/u.test(key));
  return String(value).replace(/\d/g, (digit) => (isDigits ? own[(Number(digit) + 9) % 10] : digit));
}

export function countdown(seconds) {
  const whole = Math.max(Math.ceil(seconds), 0);
  return digits(`${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`);
}

// "in 30 seconds". Where the browser does not know the language, a clock serves better than English.
export function inTime(seconds) {
  if (!language) return countdown(seconds);
  const [count, unit] = seconds < 100 ? [Math.ceil(seconds), "second"] : [Math.ceil(seconds / 60), "minute"];
  return new Intl.RelativeTimeFormat(language).format(count, unit);
}

export const maskedId = ({ id_ending }) => html`<bdi dir="ltr">•••${digits(id_ending)}</bdi>`;

// The second tap of a double tap was not meant for whatever has appeared under it.
export const Button = ({ text, onPress, ...rest }) =>
  html`<button data-fit onClick=${(event) => event.detail < 2 && onPress()} ...${rest}>${t(text)}</button>`;

export const Message = ({ name, tone, title = t(`${name}.title`), advice = t(`${name}.text`), children }) => html`
  <section id="message" class="view shown ${tone}">
    <svg viewBox="0 0 48 48" aria-hidden="true"><path d=${SYMBOLS[name] ?? ALERT} /></svg>
    <div data-fit>
      <h1 tabindex="-1" data-focus aria-describedby="advice">${title}</h1>
      <p id="advice" class="soft">${advice}</p>
    </div>
    <footer>${children}</footer>
  </section>
`;

export const Consent = ({ session, warning, children }) => html`
  <section id="consent" class="view shown">
    <${Heading} session=${session}>${t("consent.title")}<//>
    <div class="sheet" data-fit><${Lines} text=${session.consent} /></div>
    <p class="hint doubt" data-fit>${warning && html`<span>${warning}</span>`}</p>
    <footer>${children}</footer>
  </section>
`;

const Heading = ({ session, steps = 0, children }) => html`
  <header>
    <div class="task" data-fit>
      <h1 tabindex="-1" data-focus>${children}</h1>
      <div class="dots">${Array.from({ length: steps }, (_, step) => html`<i class=${step < session.signed ? "signed" : ""}></i>`)}</div>
    </div>
    <div class="whose" data-fit>
      <p><span class="soft">${t("customer")}</span> <b>${maskedId(session)}</b></p>
      ${session.transaction &&
      html`<p><span class="soft">${t("transaction")}</span> <b id="transaction"><${Line} text=${session.transaction} /></b></p>`}
    </div>
  </header>
`;

// It keeps its layout while it is hidden, so the pad's place is known before anybody signs.
export function Signing({ session, hint, urgent, children }) {
  const { kind, signed, needed, summary } = session ?? {};
  const layout = !summary ? "" : summary.length > LONG_SUMMARY ? "long summarised" : "summarised";
  return html`
    <section id="signing" class="view ${session ? "shown" : ""} ${layout}">
      ${session &&
      html`<${Heading} session=${session} steps=${kind === "enroll" ? needed : 0}>
        ${t(`${kind}.title`, { number: digits(Math.min(signed + 1, needed)), needed: digits(needed) })}
      <//>`}
      ${summary && html`<div id="summary" class="sheet" data-fit><h2 class="soft">${t("summary")}</h2><${Lines} text=${summary} /></div>`}
      <div key="paper" class="paper">
        <canvas id="pad" role="img" aria-label=${t("pad")}></canvas>
        <p class="hint ${urgent ? "doubt" : ""}" role="status" data-fit><span>${hint}</span></p>
      </div>
      <footer>${children}</footer>
    </section>
  `;
}

export const Connect = ({ onSubmit }) => html`
  <form id="connect" class="view shown" autocomplete="off" onSubmit=${onSubmit}>
    <h1>${t("connect.title")}</h1>
    <label for="token" class="soft">${t("connect.label")}</label>
    <input id="token" type="password" required data-focus />
    <button class="primary">${t("connect.button")}</button>
  </form>
`;
