// Where a customer types their own ID, on a kiosk with no keyboard.

import { Component, html, t } from "../view.js";

const FORGET_ID_MS = 30_000;
const LETTER_KEYS = 28; // with the two commands they fill six columns of five

export class Keypad extends Component {
  state = { typed: "", letters: false, page: 0 };

  componentWillUnmount() {
    clearTimeout(this.forgetting);
  }

  onInput = () => {
    this.setState({ typed: this.input.value });
    this.props.onTyping();
    clearTimeout(this.forgetting);
    this.forgetting = setTimeout(() => {
      this.input.value = "";
      this.setState({ typed: "", letters: false });
    }, FORGET_ID_MS);
  };

  // Put text at the caret. No text deletes the selection, or the character before the caret.
  type(text) {
    const { value, selectionStart: start, selectionEnd: end, maxLength } = this.input;
    const deleted = text || start < end ? "" : ([...value.slice(0, start)].at(-1) ?? "");
    if (value.length + text.length <= maxLength) this.input.setRangeText(text, start - deleted.length, end, "end");
    this.input.focus();
    this.onInput();
  }

  keys({ letters, page }) {
    const key = (text) => html`<button type="button" tabindex="-1" onClick=${() => this.type(text)}>${text}</button>`;
    const command = (label, onClick, name) =>
      html`<button type="button" tabindex="-1" class="command" data-fit aria-label=${name} onClick=${onClick}>${label}</button>`;
    const other = command(t(letters ? "keys.to_digits" : "keys.to_letters"), () => this.setState({ letters: !letters, page: 0 }));
    const erase = command("⌫", () => this.type(""), t("keys.delete"));
    const all = [...t(letters ? "keys.letters" : "keys.digits")].map(key);
    // Zero stands in the middle of the last row, as on a telephone.
    if (!letters) return [...all.slice(0, -1), other, all.at(-1), erase];
    if (all.length <= LETTER_KEYS) return [...all, other, erase];
    const perPage = LETTER_KEYS - 1;
    const more = command(t("keys.more"), () => this.setState({ page: (page + 1) % Math.ceil(all.length / perPage) }));
    return [...Array.from({ length: perPage }, (_, index) => all[page * perPage + index] ?? html`<i></i>`), more, other, erase];
  }

  render({ sending, onSubmit }, { typed, letters }) {
    const submit = (event) => {
      event.preventDefault();
      onSubmit(typed.trim());
    };
    return html`
      <form id="welcome" class="view shown ${letters ? "letters" : ""}" autocomplete="off" onSubmit=${submit}>
        <div class="entry" data-fit>
          <h1 data-fit>${t("welcome.title")}</h1>
          <label for="customer" class="soft">${t("welcome.label")}</label>
          <input id="customer" dir="auto" maxlength="128" inputmode="none" spellcheck=${false} data-focus
            ref=${(input) => (this.input = input)} onInput=${this.onInput} />
          <button class="primary" disabled=${sending || !typed.trim()}>${t("welcome.continue")}</button>
        </div>
        <div id="keys" onMouseDown=${(event) => event.preventDefault()}>${this.keys(this.state)}</div>
      </form>
    `;
  }
}
