// The strip above every tab: who is at the kiosk now, and how this teller's own last session ended.
// It has one height whatever it holds, so that nothing moves under a pointer.

import { isOpen } from "../api.js";
import { fromDaemon, html, t } from "../view.js";
import { Action, dotted, Ending, exact, FileButton, goneText, sentences, timeOfDay, who } from "./parts.js";
import { api, ask, dismissMine, go, isMine, state } from "./state.js";
import { verify } from "./verify.js";

const Cell = ({ id, label, tone = "", headline, lines = [], children }) => html`
  <section id=${id} class=${tone} aria-label=${label}>
    <div role="status">
      <p>${headline}</p>
      ${lines.map((line) => html`<p class="soft" onMouseEnter=${({ currentTarget: p }) => (p.title = p.textContent)}>${line}</p>`)}
    </div>
    ${children}
  </section>
`;

const about = ({ transaction, started_by, started }) =>
  dotted(exact(transaction), t("session.by", { actor: who(started_by) }), timeOfDay(started));

// With nobody at the kiosk, whatever a teller most needs to know of it.
function news({ tablet, stick }) {
  if (stick) {
    const { stage, step, safe_to_remove: safe, message } = stick;
    const lines = [stage === "working" ? t(`stick.${step}`) : message && fromDaemon(message), t(safe ? "stick.safe" : "stick.wait")];
    return { tone: { working: "calm", done: "good", failed: "bad" }[stage], headline: t(`stick.${stage}`), lines };
  }
  if (tablet && !tablet.ready) return { tone: "bad", headline: t("session.unplugged") };
  if (state.health?.behind) return { tone: "doubt", headline: t("behind.title"), lines: [t("behind.short")] };
  return { headline: t("session.free") };
}

function Now({ session, ...kiosk }) {
  const label = t("session.now");
  if (!isOpen(session)) return html`<${Cell} id="now" label=${label} ...${news(kiosk)} />`;
  const { id, kind, source, question, signed, needed, notice } = session;
  const [customer, owner] = [exact(session.customer), who(session.started_by)];
  const path = `/v1/sessions/${id}`;
  const agreed = async (action) =>
    (await isMine(id)) || ask({ title: t(`${action}.title`, { owner }), text: t(`${action}.text`, { customer }), verb: t(`${action}.verb`), session: id });
  const upload = async (file) => void ((await agreed("upload")) && (await api.call("POST", `${path}/file`, file)));
  const cancel = async () => void ((await agreed("cancel")) && (await api.call("POST", `${path}/cancel`)));
  const progress = question ? t(`session.asks.${question}`) : t(`session.${kind}`, { signed, needed });
  return html`
    <${Cell} id="now" label=${label} tone="calm" headline=${[html`<b>${customer}</b> `, progress]}
      lines=${[about(session), notice && fromDaemon(notice.message)]}>
      ${source === "upload" && html`<${FileButton} key="upload ${id}" label=${t("session.upload")} run=${upload} />`}
      <${Action} key=${id} run=${cancel}>${t("session.cancel")}<//>
    <//>
  `;
}

function Mine({ session }) {
  const label = t("session.mine");
  if (!session || isOpen(session)) return html`<${Cell} id="mine" label=${label} headline=${html`<span class="soft">${t("session.no_result")}</span>`} />`;
  const { outcome, error, cancelled_by: canceller, closed } = session;
  const ending = closed?.decision ?? outcome?.decision ?? session.state;
  let why = sentences(error ? [error] : (outcome?.reasons ?? []));
  if (closed) why = goneText(closed);
  if (canceller) why = t("session.cancelled_by", { actor: who(canceller) });
  const mayRepeat = session.kind === "verify" && ending !== "accept" && !closed?.decision;
  return html`
    <${Cell} id="mine" label=${label} lines=${[about(session), why]}
      headline=${html`<${Ending} name=${ending} /> <b>${exact(session.customer)}</b>`}>
      ${ending === "refer" && !closed &&
      html`<${Action} run=${() => go({ tab: "referrals", referral: outcome.sequence })}>${t("session.review")}<//>`}
      ${mayRepeat && html`<${Action} run=${() => verify(session)} disabled=${state.kiosk.busy}>${t("session.again")}<//>`}
      <button class="plain" aria-label=${t("session.dismiss")} onClick=${dismissMine}>✕</button>
    <//>
  `;
}

export const Strip = () =>
  state.kiosk
    ? html`<div id="strip"><${Now} ...${state.kiosk} /><${Mine} session=${state.mine} /></div>`
    : html`<div id="strip"><${Cell} id="now" label=${t("session.now")} tone="bad" headline=${t("offline")} /></div>`;
