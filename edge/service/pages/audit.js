// The audit log, newest first.

import { decisionTag, el } from "./dom.js";
import { button, field, filler, guarded, localTime, query, tell } from "./widgets.js";

const PAGE = 50;
const COLUMNS = {
  "No.": (entry) => entry.sequence,
  Time: (entry) => localTime(entry.time),
  Event: (entry) => entry.event,
  Customer: (entry) => entry.customer ?? (entry.pseudonym && el("span.soft", `erased #${entry.pseudonym}`)),
  Decision: (entry) => entry.decision && decisionTag(entry.decision),
  By: (entry) => entry.actor,
  Transaction: (entry) => entry.transaction,
  Ink: (entry) => entry.source,
  Detail: (entry) => entry.detail,
};

export function auditView({ api }, customer = "") {
  const filter = field("Customer ID", { type: "search", value: customer });
  const rows = el("tbody");
  const fill = filler(rows);
  let oldest;

  const load = (before) =>
    fill(async () => {
      const entries = await api.call("GET", `/v1/audit?${query({ customer: filter.value.trim(), before, limit: PAGE })}`);
      oldest = entries.at(-1)?.sequence;
      older.hidden = entries.length < PAGE;
      const fresh = entries.map((entry) => el("tr", Object.values(COLUMNS).map((cell) => el("td", cell(entry)))));
      return before ? [...rows.children, ...fresh] : fresh;
    });

  const older = button("button", "Older entries", () => load(oldest));
  const check = button("button", "Check the chain", async () => {
    tell(`The chain is intact: ${(await api.call("GET", "/v1/audit/check")).sequence} entries.`);
  });
  const element = el(
    "section.card",
    el("form.actions", { onsubmit: guarded(() => load()) }, filter, el("button", "Filter"), check),
    el("div.scroll", el("table", el("thead", el("tr", Object.keys(COLUMNS).map((name) => el("th", name)))), rows)),
    older,
  );
  return { element, show: () => load(), refresh: () => rows.children.length <= PAGE && load() };
}
