// The state of the kiosk, and what a teller can put right there.

import { fromDaemon, html, t } from "../view.js";
import { Action, dateAndTime, Facts, Heading, Tag } from "./parts.js";
import { api, ask, state } from "./state.js";
import { sources } from "./verify.js";

export const load = async () => ({});

const Card = ({ name, tone, verdict, facts = {}, children }) => html`
  <section class="card">
    <${Heading} title=${t(`kiosk.${name}`)}>${verdict && html`<${Tag} tone=${tone}>${t(`kiosk.${verdict}`)}<//>`}<//>
    ${children}
    <${Facts} of=${facts} />
  </section>
`;

const judged = (good, yes, no, tone = "bad") => (good ? { tone: "good", verdict: yes } : { tone, verdict: no });

async function stateCaughtUp() {
  if (await ask({ title: t("behind.question"), text: t("behind.consequence"), verb: t("behind.verb"), danger: true })) {
    await api.call("POST", "/v1/caught-up");
  }
}

// The teller confirms the time, since the computer that shows this page may be the kiosk itself.
async function setTime() {
  const local = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString().slice(0, "2027-01-31T12:00".length);
  const field = { label: "clock.label", type: "datetime-local", defaultValue: local };
  const answer = await ask({ title: t("clock.button"), text: t("clock.text"), verb: t("clock.verb"), field });
  if (!answer) return;
  await api.call("PUT", "/v1/clock", { time: answer.value === local ? new Date() : new Date(answer.value) });
  return t("clock.done");
}

const Sync = ({ last_exchange: last, unsent_changes: unsent, last_error: error }) => html`
  <${Card} name="sync" ...${error ? { tone: "bad", verdict: "sync_failed" } : judged(!unsent, "all_sent", "unsent", "calm")}
    facts=${{ "kiosk.last_exchange": last ? dateAndTime(last) : t("kiosk.never"), "kiosk.unsent_changes": unsent }}>
    ${error && html`<p class="note bad">${fromDaemon(error)}</p>`}
  <//>
`;

export function View() {
  const { health } = state;
  if (!health) return html`<p class="note bad">${t("kiosk.no_report")}</p>`;
  const { tablet, key } = health;
  const keyApart = !(key.place.endsWith("folder") || key.place === "same disk");
  return html`
    <div class="cards" tabindex="0">
      <${Card} name="title" ...${judged(health.healthy, "healthy", "unhealthy")}
        facts=${{ "kiosk.id": health.kiosk, "kiosk.sources": sources().map((name) => t(`source.${name}`)).join(", ") }}>
        ${health.problems.map((problem) => html`<p class="note bad">${fromDaemon(problem)}</p>`)}
        ${health.behind && html`<${Action} run=${stateCaughtUp}>${t("behind.button")}<//>`}
      <//>
      <${Card} name="tablet" ...${tablet ? judged(tablet.state === "ready", "ready", "not_ready") : { tone: "calm", verdict: "off" }}>
        <p>${tablet ? fromDaemon(tablet.message) : t("kiosk.off.text")}</p>
      <//>
      <${Card} name="clock" ...${judged(health.time_trusted, "time_trusted", "time_unsure", "doubt")}>
        <p>${health.time && dateAndTime(health.time)}</p>
        <${Action} run=${setTime}>${t("clock.button")}<//>
      <//>
      ${health.sync && html`<${Sync} ...${health.sync} />`}
      <${Card} name="bundle" ...${judged(health.calibrated, "calibrated", "uncalibrated", "doubt")}
        facts=${{
          "kiosk.version": health.bundle_version,
          "kiosk.release": health.release,
          "kiosk.recipe": health.recipe,
          "kiosk.operating_point": health.operating_point,
          "kiosk.update_error": health.last_update_error,
        }} />
      <${Card} name="store" ...${judged(keyApart, "key_apart", "key_beside", "doubt")}
        facts=${{
          "tab.customers": health.customers,
          "kiosk.conflicts": health.conflicts,
          "kiosk.entries": health.audit_entries,
          "kiosk.key": key.path,
        }} />
    </div>
  `;
}
