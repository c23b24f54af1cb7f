// The audit log, newest first, a page at a time.

import { nullIfMissing } from "../api.js";
import { html, t, texts } from "../view.js";
import { whyGone } from "./history.js";
import { Action, dateAndTime, dotted, Ending, exact, Field, Gone, who } from "./parts.js";
import { api, go, state, step } from "./state.js";

const PAGE = 50;
const COLUMNS = {
  number: (entry) => entry.sequence,
  time: (entry) => dateAndTime(entry.time),
  event: (entry) => texts[`daemon.${entry.event}`] ?? entry.event,
  customer: (entry) => exact(entry.customer) ?? (entry.pseudonym && html`<span class="soft">${t("audit.erased", entry)}</span>`),
  decision: (entry) => entry.decision && html`<${Ending} name=${entry.decision} />`,
  actor: (entry) => who(entry.actor),
  transaction: (entry) => exact(entry.transaction),
  detail: (entry) => dotted(entry.source && t(`source.${entry.source}`), entry.detail, exact(entry.reason)),
};

const instant = (day, time) => day && new Date(`${day}T${time}`).toISOString();

export async function load(place, shown) {
  const { customer, transaction, from, to } = place.filter ?? {};
  const [since, until] = [instant(from, "00:00:00"), instant(to, "23:59:59")];
  // A search may read the whole log. To read it again, the part that gave nothing is skipped.
  const after = shown.place === place ? shown.after : 0;
  const head = state.kiosk?.audit_sequence ?? 0;
  const entries = await api.get("/v1/audit", { customer, transaction, since, until, after, before: place.before, limit: PAGE }).catch(nullIfMissing);
  if (!entries && place.pseudonym) return { gone: await whyGone(api, place.pseudonym) };
  const oldest = entries?.at(-1)?.sequence;
  return { entries: entries ?? [], after: oldest ? oldest - 1 : head, pseudonym: customer && entries?.[0]?.pseudonym };
}

// The fields hold what is being typed; the list and its pages go by the filter that was applied.
function Filter({ filter = {} }) {
  const apply = ({ target }) => {
    const typed = [...new FormData(target)].map(([name, value]) => [name, value.trim()]);
    return go({ tab: "audit", filter: Object.fromEntries(typed) });
  };
  const field = (name, type) => html`<${Field} label="audit.${name}" name=${name} type=${type} defaultValue=${filter[name] ?? ""} />`;
  return html`
    <form class="actions" role="search" onSubmit=${step(apply)}>
      ${field("customer", "search")} ${field("transaction", "search")} ${field("from", "date")} ${field("to", "date")}
      <button class="primary">${t("audit.search")}</button>
    </form>
  `;
}

export function View({ entries, place }) {
  const check = async () => {
    const { sequence, skipped = 0 } = await api.get("/v1/audit/check");
    return t("audit.intact", { entries: sequence - skipped });
  };
  const page = (before) => () => go({ tab: "audit", filter: place.filter, before });
  return html`
    <section class="card log">
      <${Filter} key=${JSON.stringify(place.filter)} filter=${place.filter} />
      <div class="scrolls" tabindex="0" key=${place.before}>
        ${place.gone && html`<${Gone} gone=${place.gone} />`}
        <table>
          <thead><tr>${Object.keys(COLUMNS).map((name) => html`<th>${t(`audit.${name}`)}</th>`)}</tr></thead>
          <tbody>
            ${entries.map((entry) => html`<tr key=${entry.sequence}>${Object.values(COLUMNS).map((cell) => html`<td>${cell(entry)}</td>`)}</tr>`)}
          </tbody>
        </table>
        ${!entries.length && html`<p class="empty">${t("audit.none")}</p>`}
      </div>
      <div class="actions apart">
        <${Action} run=${check}>${t("audit.check")}<//>
        <${Action} run=${page()} disabled=${!place.before}>${t("audit.newest")}<//>
        <${Action} run=${page(entries.at(-1)?.sequence)} disabled=${entries.length < PAGE}>${t("audit.older")}<//>
      </div>
    </section>
  `;
}
