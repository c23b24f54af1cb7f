// The state of the tablet, the bundle and the store.

import { el, sentence } from "./dom.js";
import { facts, filler } from "./widgets.js";

export function healthView({ api }) {
  const element = el("div.halves");
  const fill = filler(element);
  const card = (title, tag, ...content) => el("section.card", el("div.heading", el("h2", title), tag), content);
  const tag = (tone, text) => el(`span.tag.${tone}`, sentence(text));

  const show = () =>
    fill(async () => {
      const health = await api.call("GET", "/v1/health");
      const { tablet, key } = health;
      const sources = Object.keys(health.sources).filter((name) => health.sources[name]);
      return [
        card(
          "Kiosk",
          health.healthy ? tag("good", "healthy") : tag("bad", "needs attention"),
          ...health.problems.map((problem) => el("p.note.bad", sentence(problem))),
          facts({ ID: health.kiosk, "Sources of ink": sources.join(", ") }),
        ),
        card(
          "Tablet",
          tablet ? tag(tablet.state === "ready" ? "good" : "bad", tablet.state) : tag("calm", "switched off"),
          el("p", sentence(tablet?.message ?? "This kiosk's settings switch the tablet off.")),
        ),
        card(
          "Bundle",
          health.calibrated ? tag("good", "calibrated") : tag("doubt", "not calibrated for this site"),
          facts({
            Version: health.bundle_version,
            Release: health.release,
            Recipe: health.recipe,
            "Operating point": health.operating_point,
            "Last update error": health.last_update_error,
          }),
        ),
        card(
          "Store",
          key.place.endsWith("folder") || key.place === "same disk" ? tag("doubt", "key beside the data") : tag("good", "key kept apart"),
          facts({ Customers: health.customers, "Audit entries": health.audit_entries, Key: key.path }),
        ),
      ];
    });

  return { element, show, refresh: show };
}
