// The open referrals, and the teller's ruling on one.

import { nullIfMissing } from "../api.js";
import { html, Lines, t } from "../view.js";
import { Comparison, Verdict } from "./comparison.js";
import { whyClosed } from "./history.js";
import { Action, dateAndTime, dotted, exact, Field, Gone, Heading, REASON_FIELD } from "./parts.js";
import { amend, api, ask, go, state } from "./state.js";
import { verify } from "./verify.js";

const LISTED = 200;

export async function load(place, shown) {
  const [list, chosen] = await Promise.all([
    api.get("/v1/referrals", { search: place.search }),
    place.referral && loadReferral(place.referral, shown),
  ]);
  // Oldest first, so that a new referral moves no row.
  return { list: list.reverse(), ...chosen };
}

async function loadReferral(number, shown) {
  const gone = await whyClosed(api, number);
  if (gone) return { gone };
  // Each look at the ink is logged, so it is fetched only once.
  const kept = shown.view?.referral.number === number && shown.view;
  return { view: kept || (await api.get(`/v1/referrals/${number}`).catch(nullIfMissing)) };
}

const List = ({ list, place }) => html`
  <div class="card finder" role="search">
    <${Field} label="referrals.search" type="search" value=${state.place.search ?? ""} onValue=${(search) => amend({ search })} />
    <div class="list">
      ${list.map(
        ({ number, customer, transaction, time }) => html`
          <button key=${number} aria-current=${number === place.referral} onClick=${() => go({ tab: "referrals", search: place.search, referral: number })}>
            ${exact(customer)} ${transaction && html`<small>${exact(transaction)}</small>`} <small>${dateAndTime(time)}</small>
          </button>
        `,
      )}
      ${!list.length && html`<p class="soft">${t(place.search ? "referrals.no_match" : "referrals.none")}</p>`}
      ${list.length === LISTED && html`<p class="soft">${t("referrals.more")}</p>`}
    </div>
  </div>
`;

function Referral({ view }) {
  const { referral } = view;
  const { number, customer, transaction, summary, document, time, source } = referral;
  const rule = (decision) => async () => {
    const answer = await ask({
      title: t(`rule.${decision}.title`, { customer: exact(customer) }),
      text: transaction ? t("rule.final", { transaction: exact(transaction) }) : t("rule.text"),
      details: summary && html`<div class="note calm"><${Lines} text=${summary} /></div>`,
      verb: t(`rule.${decision}.verb`),
      danger: decision === "reject",
      field: REASON_FIELD,
      suggestions: t(`rule.${decision}.reasons`).split("\n"),
    });
    if (!answer) return;
    const outcome = await api.call("POST", `/v1/referrals/${number}/settle`, { decision, reason: answer.value });
    return outcome.template_updated && t("rule.joined");
  };
  return html`
    <section class="card referral" key=${number}>
      <div class="scrolls" tabindex="0">
        <${Heading} title=${exact(customer)}>
          <span class="soft">${dotted(exact(transaction), dateAndTime(time), t(`source.${source}`))}</span>
        <//>
        ${summary && html`<p class="note calm">${t("referral.summary")} ${dotted(...summary.split(/\r?\n/).map(exact))}</p>`}
        <${Verdict} ...${view} />
        <${Comparison} ...${view} />
        ${document && html`<p class="soft">${t("referral.document")} <code>${document}</code></p>`}
      </div>
      <div class="actions apart">
        <${Action} run=${() => verify(referral)} disabled=${state.kiosk.busy}>${t("referral.again")}<//>
        <${Action} run=${rule("reject")} class="danger">${t("rule.reject.button")}<//>
        <${Action} run=${rule("accept")} class="primary">${t("rule.accept.button")}<//>
      </div>
    </section>
  `;
}

export const View = ({ list, view, place }) => html`
  <div class="split">
    <${List} list=${list} place=${place} />
    ${view
      ? html`<${Referral} view=${view} />`
      : html`<section class="card">${place.gone && html`<${Gone} gone=${place.gone} />`}<p class="empty">${t("referrals.choose")}</p></section>`}
  </div>
`;
