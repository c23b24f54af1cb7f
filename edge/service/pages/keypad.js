// Keys for a kiosk with no keyboard: digits, or letters after a tap on ABC.

import { el } from "./dom.js";

export function showKeys(container, input, texts, letters = false) {
  const edit = (change) => () => {
    input.value = change(input.value).slice(0, input.maxLength);
    input.dispatchEvent(new Event("input"));
    input.focus();
  };
  const key = (selector, text, onclick) => el(selector, { type: "button", tabIndex: -1, onclick }, text);
  const keys = [...texts[letters ? "keys.letters" : "keys.digits"]].map((character) =>
    key("button", character, edit((value) => value + character)),
  );
  const other = key("button.command", texts[letters ? "keys.to_digits" : "keys.to_letters"], () => {
    showKeys(container, input, texts, !letters);
    input.focus();
  });
  const erase = key("button.command", letters ? "←" : texts["keys.delete"], edit((value) => value.slice(0, -1)));
  erase.ariaLabel = texts["keys.delete"];
  // Zero stands in the middle of the last row, as on a telephone.
  keys.splice(letters ? keys.length : -1, 0, other);
  container.classList.toggle("letters", letters);
  container.replaceChildren(...keys, erase);
}
