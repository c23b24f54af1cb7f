// The evidence of transactions: exporting it, and legal holds. `load` and `View` are the Holds tab.

import { html, t } from "../view.js";
import { customerPath } from "./history.js";
import { Action, dateAndTime, dotted, Ending, exact, Heading, REASON_FIELD, save, Tag, who } from "./parts.js";
import { api, ask } from "./state.js";

export const load = async () => ({ holds: await api.get("/v1/holds") });

const heldBy = ({ actor, time, reason }) => t("hold.by", { actor: who(actor), time: dateAndTime(time), reason: exact(reason) });

function Actions({ customer, transaction, held }) {
  const path = `${customerPath(customer)}/evidence/${encodeURIComponent(transaction)}`;
  const question = (action, more) =>
    ask({ title: t(`${action}.title`, { transaction: exact(transaction) }), text: t(`${action}.text`), verb: t(`${action}.verb`), ...more });
  const exportIt = async () => {
    save(await api.file("POST", `${path}/export`), `${transaction}.evidence`);
    return t("evidence.exported");
  };
  const hold = async () => {
    const answer = await question("hold", { field: REASON_FIELD });
    return answer && api.call("PUT", `${path}/hold`, { reason: answer.value }).then(() => t("hold.done"));
  };
  const release = async () => (await question("release", { danger: true })) && api.call("DELETE", `${path}/hold`).then(() => t("release.done"));
  return html`
    <${Action} run=${exportIt}>${t("evidence.export")}<//>
    <${Action} run=${held ? release : hold}>${t(held ? "release.button" : "hold.button")}<//>
  `;
}

export function Evidence({ customer, cases }) {
  const report = async () => save(await api.file("GET", `${customerPath(customer)}/access-report.txt`), "access-report.txt");
  return html`
    <div class="heading"><h3>${t("evidence.title")}</h3><${Action} run=${report}>${t("evidence.report")}<//></div>
    ${!cases.length && html`<p class="soft">${t("evidence.none")}</p>`}
    <ul class="rows">
      ${cases.map(
        ({ transaction, decision, time, hold }) => html`
          <li key=${transaction}>
            <${Ending} name=${decision} />
            <span>${dotted(exact(transaction), dateAndTime(time))}${hold && html`<small>${heldBy(hold)}</small>`}</span>
            ${hold && html`<${Tag} tone="calm">${t("hold.label")}<//>`}
            <${Actions} customer=${customer} transaction=${transaction} held=${hold} />
          </li>
        `,
      )}
    </ul>
  `;
}

// What the teller who has just erased a customer can give them.
export const Erasure = ({ erasure }) => html`
  ${erasure.held.length > 0 && html`<p class="note doubt">${t("erase.held", { count: erasure.held.length })}</p>`}
  <div class="actions">
    <${Action} run=${() => save(new Blob([erasure.receipt]), "erasure-receipt.txt")}>${t("erase.receipt")}<//>
  </div>
`;

export const View = ({ holds }) => html`
  <section class="card">
    <${Heading} title=${t("holds.title")} />
    <p class="soft">${t(holds.length ? "hold.text" : "holds.none")}</p>
    <ul class="rows">
      ${holds.map(
        (hold) => html`
          <li key="${hold.customer}\n${hold.transaction}">
            <span><b>${dotted(exact(hold.customer), exact(hold.transaction))}</b><small>${heldBy(hold)}</small></span>
            <${Actions} customer=${hold.customer} transaction=${hold.transaction} held />
          </li>
        `,
      )}
    </ul>
  </section>
`;
