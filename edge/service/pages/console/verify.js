// Asking a customer to sign: what for, and where the ink is to come from.

import { html, t } from "../view.js";
import { Field, FileButton } from "./parts.js";
import { startSession, state, step, update } from "./state.js";

// The draft stays until its transaction is decided, so that another try belongs to the same transaction.
const draftFor = (customer) => (state.draft.customer === customer ? state.draft : { customer });
const edit = (customer, changes) => update({ draft: { ...draftFor(customer), ...changes } });

export function dropDraftIfDecided(entries) {
  const { sent, transaction } = state.draft;
  const decides = (entry) => entry.transaction === sent && (entry.event === "settled" || entry.decision === "accept");
  if (sent && sent === transaction.trim() && entries.some(decides)) update({ draft: {} });
}

export const sources = () => Object.keys(state.health?.sources ?? {}).filter((name) => state.health.sources[name]);
const sourceFor = (customer) => draftFor(customer).source ?? sources()[0];

export const enrol = (customer, replace) => startSession({ kind: "enroll", customer, source: sourceFor(customer), replace });

// From a draft, a session or a referral.
export const verify = ({ customer, transaction, summary, document, source }) =>
  startSession({
    kind: "verify",
    customer,
    transaction: transaction?.trim() || null,
    summary: summary || null,
    document,
    source: sources().includes(source) ? source : null,
  });

export const Source = ({ id }) =>
  sources().length > 1 &&
  html`
    <label class="field narrow">
      <span>${t("source.label")}</span>
      <select value=${sourceFor(id)} onChange=${({ target }) => edit(id, { source: target.value })}>
        ${sources().map((name) => html`<option value=${name}>${t(`source.${name}`)}</option>`)}
      </select>
    </label>
  `;

// The document itself stays on the teller's computer.
async function sha256(file) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function VerifyForm({ id }) {
  const draft = draftFor(id);
  const attach = async (file) => edit(id, { document: await sha256(file), documentName: file.name });
  const submit = async () => {
    await verify({ ...draft, summary: draft.summary?.trim(), source: sourceFor(id) });
    edit(id, { sent: draft.transaction?.trim() });
  };
  return html`
    <form class="verify" onSubmit=${step(submit)}>
      <${Field} label="verify.transaction" value=${draft.transaction ?? ""} onValue=${(transaction) => edit(id, { transaction })} />
      <label class="field summary">
        <span>${t("verify.summary")}</span>
        <textarea dir="auto" value=${draft.summary ?? ""} onInput=${({ target }) => edit(id, { summary: target.value })}></textarea>
      </label>
      <${Source} id=${id} />
      <div class="actions">
        ${draft.document
          ? html`<button type="button" onClick=${() => edit(id, { document: null })}>${t("verify.detach", { name: draft.documentName })}</button>`
          : html`<${FileButton} label=${t("verify.document")} run=${attach} />`}
        <button class="primary" disabled=${state.kiosk.busy}>${t("verify.button")}</button>
      </div>
    </form>
  `;
}
