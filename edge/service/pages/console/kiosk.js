// The state of the kiosk, its tablet, its bundle and its store.

import { fromDaemon, html, t } from "../view.js";
import { Facts, Heading, Tag } from "./parts.js";
import { state } from "./state.js";

export const load = async () => ({});

const Card = ({ name, tone, verdict, facts = {}, children }) => html`
  <section class="card">
    <${Heading} title=${t(`kiosk.${name}`)}>${verdict && html`<${Tag} tone=${tone}>${t(`kiosk.${verdict}`)}<//>`}<//>
    ${children}
    <${Facts} of=${facts} />
  </section>
`;

const judged = (good, yes, no, tone = "bad") => (good ? { tone: "good", verdict: yes } : { tone, verdict: no });

export function View() {
  const { health } = state;
  if (!health) return html`<p class="note bad">${t("kiosk.no_report")}</p>`;
  const { tablet, key } = health;
  const sources = Object.keys(health.sources).filter((name) => health.sources[name]);
  const keyApart = !(key.place.endsWith("folder") || key.place === "same disk");
  return html`
    <div class="cards" tabindex="0">
      <${Card} name="title" ...${judged(health.healthy, "healthy", "unhealthy")}
        facts=${{ "kiosk.id": health.kiosk, "kiosk.sources": sources.map((name) => t(`source.${name}`)).join(", ") }}>
        ${health.problems.map((problem) => html`<p class="note bad">${fromDaemon(problem)}</p>`)}
      <//>
      <${Card} name="tablet" ...${tablet ? judged(tablet.state === "ready", "ready", "not_ready") : { tone: "calm", verdict: "off" }}>
        <p>${tablet ? fromDaemon(tablet.message) : t("kiosk.off.text")}</p>
      <//>
      <${Card} name="bundle" ...${judged(health.calibrated, "calibrated", "uncalibrated", "doubt")}
        facts=${{
          "kiosk.version": health.bundle_version,
          "kiosk.release": health.release,
          "kiosk.recipe": health.recipe,
          "kiosk.operating_point": health.operating_point,
          "kiosk.update_error": health.last_update_error,
        }} />
      <${Card} name="store" ...${judged(keyApart, "key_apart", "key_beside", "doubt")}
        facts=${{ "tab.customers": health.customers, "kiosk.entries": health.audit_entries, "kiosk.key": key.path }} />
    </div>
  `;
}
