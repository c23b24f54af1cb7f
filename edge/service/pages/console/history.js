// What the audit log says has become of a customer or a referral.

import { nullIfMissing } from "../api.js";

export const customerPath = (id) => `/v1/customers/${encodeURIComponent(id)}`;

// Who took a customer or one of their referrals away, from the audit log. It names no customer.
export async function whyGone(api, pseudonym, referral) {
  const entries = pseudonym ? await api.get("/v1/audit", { pseudonym, after: referral?.number, limit: 1000 }) : [];
  const closes = ({ event, decision, detail, transaction }) =>
    (referral.transaction && transaction === referral.transaction && (decision === "accept" || event === "settled")) ||
    (["settled", "referrals-dropped"].includes(event) && detail.match(/\d+/g)?.includes(String(referral.number)));
  const entry = entries.find(({ event }) => event === "erased") ?? (referral && entries.findLast(closes));
  const { event = referral ? "closed" : "missing", actor, time, decision } = entry ?? {};
  return { event, actor, time, decision };
}

// Null while the referral is open.
export async function whyClosed(api, number) {
  const [entry] = await api.get("/v1/audit", { before: number + 1, limit: 1 });
  const customer = entry?.customer && (await api.get(customerPath(entry.customer)).catch(nullIfMissing));
  return customer?.open_referrals.includes(number) ? null : whyGone(api, entry?.pseudonym, { number, transaction: entry?.transaction });
}
