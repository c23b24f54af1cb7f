// Parts that the console's views share.

import { $, el, sentence } from "./dom.js";
import { Picture } from "./picture.js";

export const localTime = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

export function tell(message, tone = "good") {
  $("notice").hidden = !message;
  $("notice").className = `note ${tone}`;
  $("notice").textContent = sentence(message ?? "");
}

// A handler that shows its own failure.
export const guarded = (action) => async (event) => {
  event?.preventDefault?.();
  try {
    await action(event);
  } catch (error) {
    tell(error.message, "bad");
  }
};

export function button(selector, label, action) {
  const onclick = guarded(async () => {
    tell(null);
    await action();
  });
  return el(selector, { type: "button", onclick }, label);
}

export const field = (label, options) => el("input", { placeholder: label, ariaLabel: label, maxLength: 128, autocomplete: "off", ...options });

export function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value !== null && value !== undefined);
  return el("dl", known.flatMap(([name, value]) => [el("dt", name), el("dd", value)]));
}

export function confirmed(question, consequence, verb) {
  const dialog = $("confirm");
  $("question").textContent = question;
  $("consequence").textContent = consequence;
  $("yes").textContent = verb;
  $("yes").onclick = () => dialog.close("yes");
  $("no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}

const ROLES = { enrolled: "Enrolled", update: "Added later", referred: "Referred" };

// Figures of signatures, and a button that plays them all at once.
export function figures(signatures) {
  const pictures = signatures.map((signature) => new Picture(signature, `${ROLES[signature.role]} signature`));
  const elements = signatures.map(({ role }, index) => {
    const { element, seconds } = pictures[index];
    return el(`figure.${role}`, element, el("figcaption", `${ROLES[role]}, ${seconds.toFixed(1)} s`));
  });
  return [elements, button("button", "Play as written", () => pictures.forEach((picture) => picture.play()))];
}

// Fills an element from a request. An answer that a later request has overtaken is dropped.
export function filler(element) {
  let latest = 0;
  return async (load) => {
    const mine = ++latest;
    const children = await load();
    if (mine === latest) element.replaceChildren(...children.filter(Boolean));
  };
}
