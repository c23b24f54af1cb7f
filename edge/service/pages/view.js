// Templates, and a page's texts. Whatever is put into a template becomes text, never markup.

import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";

export { Component, render } from "./vendor/preact.js";
export const html = htm.bind(h);

export let texts = {};
export let language; // undefined if this browser has no formats for the page's language

export async function loadTexts(address) {
  texts = await (await fetch(address)).json();
  const tag = texts.language.replaceAll("_", "-");
  try {
    [language] = Intl.RelativeTimeFormat.supportedLocalesOf(tag);
  } catch {
    // It is no language tag. The texts serve all the same.
  }
  Object.assign(document.documentElement, { lang: tag, dir: texts.direction });
  document.title = texts.title;
}

// A text with its {values} filled in. Each value keeps its own direction.
export const t = (name, values) =>
  values ? texts[name].split(/{(\w+)}/).map((part, index) => (index % 2 ? html`<bdi>${values[part]}</bdi>` : part)) : texts[name];

// Words that come from the daemon, such as a reason or an error. A translation may list them.
export const fromDaemon = (words) => texts[`daemon.${words}`] ?? words.charAt(0).toUpperCase() + words.slice(1);

const TONES = { accept: "good", enrolled: "good", refer: "doubt", reject: "bad", locked: "bad", failed: "bad" };

export const toneOf = (ending) => TONES[ending] ?? "calm";

const RIGHT_TO_LEFT = String.raw`[\p{L}&&[\p{sc=Arab}\p{sc=Hebr}\p{sc=Syrc}\p{sc=Thaa}\p{sc=Nkoo}\p{sc=Adlm}\p{sc=Rohg}\p{sc=Mand}\p{sc=Samr}\u0640]]`;
const LEFT_TO_RIGHT = String.raw`[[\p{L}--${RIGHT_TO_LEFT}]\p{Nd}]`;
const STARTS_RIGHT_TO_LEFT = new RegExp(String.raw`^\P{L}*${RIGHT_TO_LEFT}`, "v");
const LEFT_TO_RIGHT_RUN = new RegExp(
  String.raw`([+\-]?${LEFT_TO_RIGHT}(?:[^${RIGHT_TO_LEFT}\(\)\[\]]*${LEFT_TO_RIGHT})?\p{M}*)`,
  "v",
);

// One line of somebody's text, in its own direction. Beside Arabic letters a browser would show
// 2027-01-0042 as 0042-01-2027, so each run of digits and other letters is set apart, and drawn
// strictly in order: Arabic-Indic digits, or a direction mark, would still swap its groups.
export function Line({ text, tag = "bdi" }) {
  const parts = text.split(LEFT_TO_RIGHT_RUN).map((part, index) => (index % 2 ? html`<bdo dir="ltr">${part}</bdo>` : part));
  return html`<${tag} dir=${STARTS_RIGHT_TO_LEFT.test(text) ? "rtl" : "ltr"}>${parts}<//>`;
}

export const Lines = ({ text }) => html`<div class="lines">${text.replace(/\r?\n$/, "").split(/\r?\n/).map((line) => html`<${Line} tag="p" text=${line} />`)}</div>`;
