// Find a customer, and enrol, verify, unlock or erase them.

import { el } from "./dom.js";
import { button, confirmed, facts, field, figures, filler, guarded, localTime, query, tell } from "./widgets.js";

const LISTED = 50;
const SOURCES = { tablet: "Tablet", browser: "Kiosk screen", upload: "File" };

export function customersView({ api, open, moveOn, sources }, chosen = null) {
  const search = field("Customer ID", { type: "search" });
  const list = el("div.list");
  const detail = el("section.card");
  const [fillList, fillDetail] = [filler(list), filler(detail)];
  const source = el("select", { ariaLabel: "Source of the ink", hidden: sources.length < 2 });
  source.append(...sources.map((value) => el("option", { value }, SOURCES[value])));

  const showList = () =>
    fillList(async () => {
      const typed = search.value.trim();
      const ids = await api.call("GET", `/v1/customers?${query({ search: typed, limit: LISTED })}`);
      const row = (id, label) => Object.assign(button("button", label, () => choose(id)), { ariaCurrent: id === chosen });
      return [
        ...ids.map((id) => row(id, id)),
        typed && !ids.includes(typed) && row(typed, [typed, el("small", "New customer")]),
        ids.length === LISTED && el("p.soft", "There are more. Type more of the ID."),
        !typed && !ids.length && el("p.soft", "Nobody is enrolled yet."),
      ];
    });

  const showDetail = () =>
    fillDetail(async () => {
      if (chosen === null) return [el("p.empty", "Choose a customer, or type a new ID to enrol one.")];
      const [id, path] = [chosen, `/v1/customers/${encodeURIComponent(chosen)}`];
      try {
        return known(id, path, await api.call("GET", path));
      } catch (error) {
        if (error.status === 404) return unknown(id);
        return [el("h2", id), el("p.note.bad", error.message), el("div.actions", reEnrol(id), erase(id, path))];
      }
    });

  const refresh = () => Promise.all([showList(), showDetail()]);

  function choose(id) {
    chosen = id;
    moveOn();
    return refresh();
  }

  const start = (body) => api.call("POST", "/v1/sessions", { source: source.value || null, ...body });

  const unknown = (id) => [
    el("div.heading", el("h2", id), el("span.tag.calm", "Not enrolled")),
    el("p.soft", "Check the customer's identity first. The kiosk then asks them to sign several times."),
    el("div.actions", button("button.primary", "Enrol", () => start({ kind: "enroll", customer: id })), source),
  ];

  function known(id, path, customer) {
    const transaction = field("Transaction reference (optional)");
    const gallery = el("div.gallery", { hidden: true });
    const change = (action, done) => async () => {
      await api.call("POST", `${path}/${action}`);
      await refresh();
      tell(done);
    };
    const undo = async () => {
      const consequence = "The signatures added since the enrolment are deleted.";
      if (await confirmed(`Undo the updates of ${id}?`, consequence, "Undo")) await change("undo-updates", "Updates undone.")();
    };
    const look = button("button", "Show references", async () => {
      const [pictures, play] = figures(await api.call("GET", `${path}/references`));
      gallery.replaceChildren(...pictures);
      gallery.hidden = false;
      look.replaceWith(play);
    });
    const verify = () => start({ kind: "verify", customer: id, transaction: transaction.value.trim() || null });
    return [
      el("div.heading", el("h2", id), customer.wait_s ? el("span.tag.bad", `Locked for ${customer.wait_s} s`) : el("span.tag.good", "Enrolled")),
      facts({
        Enrolled: localTime(customer.enrolled),
        References: `${customer.references} from the enrolment, ${customer.updates} added since`,
        "Failures in a row": customer.failures,
      }),
      el("form.actions", { onsubmit: guarded(verify) }, transaction, source, el("button.primary", "Verify")),
      el(
        "div.actions.apart",
        customer.open_referrals.length > 0 && button("button", "See referral", () => open("referrals", customer.open_referrals[0])),
        customer.failures > 0 && button("button", "Unlock", change("unlock", `Unlocked: ${id}`)),
        look,
        button("button", "History", () => open("audit", id)),
        customer.updates > 0 && button("button", "Undo updates", undo),
        reEnrol(id),
        erase(id, path),
      ),
      gallery,
    ];
  }

  const reEnrol = (id) =>
    button("button", "Re-enrol", async () => {
      const consequence = "Check the customer's identity first. The old references stay until the new ones are complete.";
      if (await confirmed(`Re-enrol ${id}?`, consequence, "Re-enrol")) await start({ kind: "enroll", customer: id, replace: true });
    });

  const erase = (id, path) =>
    button("button.danger", "Erase", async () => {
      const consequence = "Their signatures are destroyed, and the audit log no longer names them. This cannot be undone.";
      if (!(await confirmed(`Erase ${id}?`, consequence, "Erase for good"))) return;
      await api.call("DELETE", path);
      search.value = "";
      await choose(null);
      tell(`Erased: ${id}`);
    });

  let typing;
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(guarded(showList), 200);
  };
  const onsubmit = guarded(() => choose(search.value.trim() || null));
  const finder = el("form.card", { role: "search", onsubmit }, search, list);
  return { element: el("div.split", finder, detail), show: refresh, refresh: (customer) => (customer === chosen ? refresh() : showList()) };
}
