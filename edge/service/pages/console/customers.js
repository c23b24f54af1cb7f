// Find a customer, and enrol, verify, unlock or erase them.

import { nullIfMissing } from "../api.js";
import { fromDaemon, html, t } from "../view.js";
import { Conflict, conflictPath } from "./conflict.js";
import { Erasure, Evidence } from "./evidence.js";
import { customerPath, whyGone } from "./history.js";
import { Action, dateAndTime, dotted, Ending, exact, Facts, Field, Gallery, Gone, Heading, Tag, who } from "./parts.js";
import { amend, api, ask, go, state, step, update } from "./state.js";
import { dropDraftIfDecided, enrol, Source, VerifyForm } from "./verify.js";

const LISTED = 50;
const RECENT = 5; // attempts shown on a customer's page
const RECENT_AMONG = 40; // of their last audit entries
const LEAVES_THE_LIST = ["verified", "viewed", "settled", "unlocked"]; // events that leave it as it is

const search = (text) => api.get("/v1/customers", { search: text?.trim(), limit: LISTED });
const sameId = new Intl.Collator("en", { sensitivity: "accent" }).compare; // but for case and the digits' script

export async function load(place, shown) {
  const [list, chosen] = await Promise.all([loadList(place, shown), place.customer && loadCustomer(place, shown)]);
  return { list, ...chosen };
}

// A search may read every ID in the store, so it is run again only if the list may have changed.
async function loadList(place, { list }) {
  const [newest] = await api.get("/v1/audit", { limit: 1 });
  const sequence = newest?.sequence;
  const version = [place.search, state.health?.customers, state.health?.conflicts].join();
  if (list?.version === version) {
    const news = await api.get("/v1/audit", { after: list.sequence, limit: LISTED });
    if (news.length < LISTED && news.every(({ event }) => LEAVES_THE_LIST.includes(event))) return { ...list, sequence };
  }
  const [ids, conflicts] = await Promise.all([search(place.search), api.get("/v1/conflicts")]);
  return { version, sequence, ids, conflicts };
}

async function loadCustomer({ customer: id, pseudonym: seenAs, panel }, shown) {
  let customer;
  try {
    customer = await api.get(customerPath(id)).catch(nullIfMissing);
  } catch (error) {
    return { fault: error };
  }
  if (!customer) return seenAs ? { gone: await whyGone(api, seenAs) } : {};
  const entries = await api.get("/v1/audit", { customer: id, limit: RECENT_AMONG });
  const pseudonym = entries[0]?.pseudonym;
  if (seenAs && pseudonym !== seenAs) return { gone: await whyGone(api, seenAs) };
  dropDraftIfDecided(entries);
  // Each look at the ink is logged, so it is fetched again only when it has changed.
  const version = [id, customer.conflict, customer.updates, ...customer.enrolments.map((each) => each.id)].join();
  const kept = shown.version === version ? shown : {};
  const conflict = customer.conflict && (kept.conflict || (await api.get(conflictPath(id)).catch(nullIfMissing)));
  const references = panel === "references" && !conflict && (kept.references || (await api.get(`${customerPath(id)}/references`)));
  const cases = panel === "evidence" && (await api.get(`${customerPath(id)}/evidence`));
  return { customer, pseudonym, version, conflict, references, cases, attempts: entries.filter(({ decision }) => decision).slice(0, RECENT) };
}

const choose = (customer) => go({ tab: "customers", search: state.place.search, customer });

// Enter opens the customer that is meant. It offers an enrolment only if nobody matches.
async function chooseTyped() {
  const typed = state.place.search?.trim();
  if (!typed) return;
  const ids = await search(typed);
  const whole = ids.includes(typed) ? [typed] : ids.filter((id) => sameId(id, typed) === 0);
  const matches = whole.length ? whole : ids;
  if (matches.length > 1) throw new Error(t("customers.several"));
  await choose(matches[0] ?? typed);
}

function Finder({ list: { ids, conflicts }, place }) {
  const typed = place.search?.trim();
  const listed = typed ? ids : [...new Set([...conflicts.slice(0, LISTED), ...ids])];
  const row = (id, note) => html`
    <button type="button" key=${id} aria-current=${id === place.customer} onClick=${() => choose(id)}>
      ${exact(id)}${note && html` <small>${note}</small>`}
    </button>
  `;
  return html`
    <form class="card finder" role="search" onSubmit=${step(chooseTyped)}>
      <${Field} label="customers.search" type="search" value=${state.place.search ?? ""} onValue=${(text) => amend({ search: text })} />
      <div class="list">
        ${listed.map((id) => row(id, conflicts.includes(id) && t("conflict.label")))}
        ${typed && !ids.some((id) => sameId(id, typed) === 0) && row(typed, t("customers.new"))}
        ${ids.length === LISTED && html`<p class="soft">${t("customers.more")}</p>`}
        ${!typed && !ids.length && html`<p class="soft">${t("customers.none")}</p>`}
      </div>
    </form>
  `;
}

function Changes({ id, customer }) {
  const [path, name] = [customerPath(id), { customer: exact(id) }];
  const question = (action, more) => ask({ title: t(`${action}.title`, name), text: t(`${action}.text`), verb: t(`${action}.verb`), ...more });
  const count = customer?.open_referrals.length;
  const warning = count > 0 && t("customer.drops_referrals", { count });
  const unlock = () => api.call("POST", `${path}/unlock`).then(() => t("customer.unlocked"));
  const undo = async () => (await question("undo")) && api.call("POST", `${path}/undo-updates`).then(() => t("undo.done"));
  const reEnrol = async () => (await question("re_enrol", { warning })) && enrol(id, true);
  const erase = async () => {
    if (!(await question("erase", { warning, danger: true }))) return;
    await api.call("DELETE", path);
    const erasure = await api.get(`${path}/erasure`);
    await amend({ search: "", customer: null, gone: { event: "erased", actor: state.me.name, time: erasure.time } });
    update({ erasure, draft: {} });
  };
  const panelButton = (panel) => {
    const open = state.place.panel === panel;
    return html`<${Action} aria-pressed=${open} run=${() => amend({ panel: open ? null : panel })}>${t(`customer.${panel}`)}<//>`;
  };
  return html`
    <div class="actions apart">
      ${customer?.conflict === false &&
      html`
        ${panelButton("references")} ${panelButton("evidence")}
        <${Action} run=${() => go({ tab: "audit", filter: { customer: id } })}>${t("customer.history")}<//>
        <${Action} run=${unlock} disabled=${!customer.failures}>${t("customer.unlock")}<//>
        <${Action} run=${undo} disabled=${!customer.updates}>${t("undo.button")}<//>
      `}
      <${Action} run=${reEnrol} disabled=${state.kiosk.busy}>${t("re_enrol.verb")}<//>
      <${Action} run=${erase} class="danger">${t("erase.button")}<//>
    </div>
  `;
}

const Attempts = ({ attempts, open }) => html`
  <h3>${t("customer.recent")}</h3>
  <ul class="rows">
    ${attempts.map(
      ({ sequence, decision, transaction, actor, time }) => html`
        <li key=${sequence}>
          <${Ending} name=${decision} />
          <span>${dotted(exact(transaction), who(actor), dateAndTime(time))}</span>
          ${open.includes(sequence) && html`<${Action} run=${() => go({ tab: "referrals", referral: sequence })}>${t("customer.referral")}<//>`}
        </li>
      `,
    )}
  </ul>
`;

const reveal = (panel) => void panel?.scrollIntoView({ block: "nearest" });

function Detail({ place: { customer: id, gone }, customer, fault, conflict, references, cases, attempts }) {
  if (!id) {
    return html`
      ${gone && html`<${Gone} gone=${gone} />`} ${state.erasure && html`<${Erasure} erasure=${state.erasure} />`}
      <p class="empty">${t("customers.choose")}</p>
    `;
  }
  if (fault) {
    return html`
      <${Heading} title=${exact(id)} />
      <p class="note bad">${fromDaemon(fault.message)}</p>
      ${fault.status !== 400 && html`<${Changes} id=${id} />`}
    `;
  }
  if (!customer) {
    return html`
      <${Heading} title=${exact(id)}><${Tag} tone="calm">${t("customer.unknown")}<//><//>
      <p class="soft">${t("enrol.text")}</p>
      <div class="actions">
        <${Source} id=${id} />
        <${Action} class="primary" run=${() => enrol(id, false)} disabled=${state.kiosk.busy}>${t("enrol.button")}<//>
      </div>
    `;
  }
  if (conflict) {
    return html`
      <${Heading} title=${exact(id)}><${Tag} tone="doubt">${t("conflict.label")}<//><//>
      <${Conflict} id=${id} ...${conflict} />
      <${Changes} id=${id} customer=${customer} />
      <${VerifyForm} id=${id} />
    `;
  }
  const [tone, status] = customer.wait_s ? ["bad", t("customer.locked", { seconds: customer.wait_s })] : ["good", t("ending.enrolled")];
  const facts = {
    "customer.enrolled": dateAndTime(customer.enrolled),
    "customer.references": t("customer.counts", customer),
    "customer.failures": customer.failures,
  };
  return html`
    <${Heading} title=${exact(id)}><${Tag} tone=${tone}>${status}<//><//>
    <${Facts} of=${facts} />
    <${VerifyForm} id=${id} />
    <${Changes} id=${id} customer=${customer} />
    ${references && html`<div class="panel" key="references" ref=${reveal}><${Gallery} signatures=${references} /></div>`}
    ${cases && html`<div class="panel" key="evidence" ref=${reveal}><${Evidence} customer=${id} cases=${cases} /></div>`}
    ${!cases && attempts.length > 0 && html`<${Attempts} attempts=${attempts} open=${customer.open_referrals} />`}
  `;
}

export const View = (shown) => html`
  <div class="split">
    <${Finder} ...${shown} />
    <section class="card" key=${shown.place.customer}><${Detail} ...${shown} /></section>
  </div>
`;
