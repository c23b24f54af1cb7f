// A customer about whom branches disagree: each enrolment, for the teller to choose from.

import { html, t } from "../view.js";
import { Action, dateAndTime, exact, Gallery } from "./parts.js";
import { api, ask, state } from "./state.js";

export const conflictPath = (id) => `/v1/conflicts/${encodeURIComponent(id)}`;

export function Conflict({ id, enrolments, erasures, kiosk_names: names }) {
  const nameOf = (kiosk) => (kiosk === state.health?.kiosk ? t("conflict.here") : (names[kiosk] ?? kiosk));
  const origin = ({ kiosk, time }) => ({ kiosk: nameOf(kiosk), time: dateAndTime(time) });
  const choose = (enrolment) => async () => {
    const title = t("conflict.title", { customer: exact(id) });
    if (!(await ask({ title, text: t("conflict.text", origin(enrolment)), verb: t("conflict.verb") }))) return;
    await api.call("POST", `${conflictPath(id)}/choose`, { enrolment: enrolment.id });
    return t("conflict.ended");
  };
  return html`
    <p class="note doubt">${t("conflict.explanation")}</p>
    ${enrolments.map(
      (enrolment) => html`
        <div class="heading" key=${enrolment.id}>
          <h3>${t("conflict.enrolled", origin(enrolment))}</h3>
          <${Action} run=${choose(enrolment)}>${t("conflict.choose")}<//>
        </div>
        <${Gallery} signatures=${enrolment.references} />
      `,
    )}
    ${erasures.map((erasure) => html`<h3>${t("conflict.erased", origin(erasure))}</h3>`)}
  `;
}
