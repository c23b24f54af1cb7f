export const $ = (id) => document.getElementById(id);

// el("p.note.bad", {title: "…"}, "text", child). Strings become text, never markup.
export function el(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const part of parts.flat()) {
    if (part?.constructor === Object) Object.assign(element, part);
    else if (part || part === 0) element.append(part);
  }
  return element;
}

const TONES = { accept: "good", enrolled: "good", refer: "doubt", reject: "bad", locked: "bad" };

export const toneOf = (decision) => TONES[decision] ?? "calm";

export const decisionTag = (decision) => el(`span.tag.${toneOf(decision)}`, decision);

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
