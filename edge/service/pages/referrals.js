// A referred signature beside the references, and the teller's ruling on it.

import { el, sentence } from "./dom.js";
import { button, figures, filler, localTime, tell } from "./widgets.js";

export function referralsView({ api, update }, chosen = null) {
  const list = el("div.list");
  const detail = el("section.card");
  const [fillList, fillDetail] = [filler(list), filler(detail)];

  const showList = () =>
    fillList(async () => {
      const referrals = await api.call("GET", "/v1/referrals");
      if (!referrals.length) return [el("p.soft", "No referral is waiting.")];
      return referrals.map(({ number, customer, time }) => {
        const row = button("button", [customer, el("small", localTime(time))], () => choose(number));
        return Object.assign(row, { ariaCurrent: number === chosen });
      });
    });

  const showDetail = () =>
    fillDetail(async () => {
      if (chosen === null) return [el("p.empty", "Choose a referral to see it beside the references.")];
      const { referral, signature, references } = await api.call("GET", `/v1/referrals/${chosen}`);
      const [[referred, ...others], play] = figures([signature, ...references]);
      const rule = (decision) => async () => {
        const outcome = await api.call("POST", `/v1/referrals/${referral.number}/settle`, { decision });
        await Promise.all([choose(null), update()]);
        const joined = outcome.template_updated ? " It joins the references." : "";
        tell(`The signature of ${referral.customer} is ${decision}ed.${joined}`);
      };
      const accept = button("button.primary", "Identity checked: accept", rule("accept"));
      const reject = button("button.danger", "Reject", rule("reject"));
      const about = [referral.transaction, `score ${referral.score.toFixed(2)}`, `ink from the ${referral.source}`];
      return [
        el("div.heading", el("h2", referral.customer), el("span.soft", about.filter(Boolean).join(" · "))),
        referral.reasons.length > 0 && el("p.note.doubt", referral.reasons.map((reason) => `${sentence(reason)}.`).join(" ")),
        el("div.comparison", el("div.ruling", referred, accept, play, reject), el("div.gallery", others)),
      ];
    });

  function choose(number) {
    chosen = number;
    return show();
  }

  const show = () => Promise.all([showList(), showDetail()]);
  // Each look at a referral is logged, so a refresh leaves the open one alone.
  return { element: el("div.split", el("div.card", list), detail), show, refresh: showList };
}
