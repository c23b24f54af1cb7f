// Parts that the console's tabs share.

import { duration, Picture, Playback } from "../picture.js";
import { fromDaemon, html, language, Line, t, texts, toneOf } from "../view.js";
import { closeDialog, step } from "./state.js";

// The browser's own formats serve unless the console is translated.
const locale = () => (texts.language === "en" ? undefined : language);
export const dateAndTime = (iso) => new Date(iso).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "medium" });
export const timeOfDay = (iso) => new Date(iso).toLocaleTimeString(locale());
export const decimal = (value, digits) => value.toLocaleString(locale(), { minimumFractionDigits: digits, maximumFractionDigits: digits });

export const who = (actor) => actor.replace(/^teller:/, "");
export const exact = (text) => text && html`<${Line} text=${text} />`;
export const sentences = (reasons) => reasons.map((reason) => `${fromDaemon(reason)}.`).join(" ");
export const dotted = (...parts) => parts.filter(Boolean).map((part, index) => [index > 0 && " · ", html`<bdi>${part}</bdi>`]);

export function save(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}

export const Tag = ({ tone, children }) => html`<span class="tag ${tone}">${children}</span>`;
export const Ending = ({ name }) => html`<${Tag} tone=${toneOf(name)}>${t(`ending.${name}`)}<//>`;

export const Action = ({ run, children, ...rest }) => html`<button type="button" onClick=${step(run)} ...${rest}>${children}</button>`;

export const Field = ({ label, onValue, ...rest }) => html`
  <label class="field">
    <span>${t(label)}</span>
    <input dir="auto" autocomplete="off" onInput=${({ target }) => onValue?.(target.value)} ...${rest} />
  </label>
`;

export const FileButton = ({ label, run, class: kind = "" }) => html`
  <label class="button ${kind}">
    ${label}
    <input type="file" class="unseen" onChange=${step(async ({ target }) => {
      const [file] = target.files;
      const content = file && new File([await file.arrayBuffer()], file.name);
      target.value = ""; // so that the same file can be chosen again
      return content && run(content);
    })} />
  </label>
`;

// Pairs of a text's name and a value. Those with no value are left out.
export const Facts = ({ of }) =>
  html`<dl>${Object.entries(of).map(([name, value]) => (value || value === 0) && html`<dt>${t(name)}</dt><dd>${value}</dd>`)}</dl>`;

export const Heading = ({ title, children }) => html`<div class="heading"><h2>${title}</h2>${children}</div>`;

export const caption = (signature) => t(`picture.${signature.role}`, { seconds: decimal(duration(signature), 1) });

export const Figure = ({ signature, ...rest }) => html`
  <figure class=${signature.role}>
    <${Picture} signature=${signature} label=${t("picture.label")} ...${rest} />
    <figcaption>${caption(signature)}</figcaption>
  </figure>
`;

export const Gallery = ({ signatures }) => html`
  <${Playback} signatures=${signatures}>
    ${(seconds, play) => html`
      <div class="gallery">
        ${signatures.map((signature) => html`<${Figure} signature=${signature} seconds=${seconds} />`)}
        <button onClick=${play}>${t("picture.play")}</button>
      </div>
    `}
  <//>
`;

export const goneText = ({ event, actor, time, decision }) =>
  t(`gone.${event === "settled" ? decision : event}`, { actor: actor && who(actor), time: time && timeOfDay(time) });

export const Gone = ({ gone }) => html`<p class="note calm" role="status">${goneText(gone)}</p>`;

export const REASON_FIELD = { label: "dialog.reason", pattern: ".*\\S.*" };

export function Dialog({ title, text, details, warning, verb, danger, field, suggestions = [] }) {
  const confirm = (event) => {
    event.preventDefault();
    closeDialog({ value: event.target.elements.answer?.value.trim() });
  };
  return html`
    <dialog ref=${open} aria-labelledby="question" onCancel=${() => closeDialog()} onClick=${ignoreSecondClick} onMouseDown=${ignoreSecondClick}>
      <form onSubmit=${confirm}>
        <h2 id="question">${title}</h2>
        <p>${text}</p>
        ${details}
        ${warning && html`<p class="note doubt">${warning}</p>`}
        ${field && html`<${Field} name="answer" list="suggestions" required ...${field} />`}
        <datalist id="suggestions">${suggestions.map((value) => html`<option value=${value} />`)}</datalist>
        <div class="actions">
          <button type="button" onClick=${() => closeDialog()}>${t("dialog.back")}</button>
          <button class=${danger ? "primary danger" : "primary"}>${verb}</button>
        </div>
      </form>
    </dialog>
  `;
}

// A double click on the button that asked must not answer as well, or take the focus away.
function ignoreSecondClick(event) {
  if (event.detail > 1 && !event.target.matches("input")) event.preventDefault();
}

const open = (dialog) => void dialog?.showModal();
