// The teller console: signing in, the frame around the tabs, and following the daemon.

import { holdToken, isOpen } from "../api.js";
import { fromDaemon, html, loadTexts, render, t } from "../view.js";
import * as audit from "./audit.js";
import * as customers from "./customers.js";
import * as holds from "./evidence.js";
import * as kiosk from "./kiosk.js";
import { Dialog, Field, Tag, who } from "./parts.js";
import * as referrals from "./referrals.js";
import { api, arrive, attach, closeDialog, go, refresh, signOut, state, token, update } from "./state.js";
import { Strip } from "./strip.js";

const IDLE_SIGN_OUT_MS = 15 * 60_000;
// For what changes with no entry in the audit log: a wait that runs out, a disk that fills.
const REREAD_MS = 5000;

// Each has `load(place, shown)`, which reads what it needs, and `View`, which draws that.
const tabs = { customers, referrals, audit, holds, kiosk };

function SignIn() {
  const submit = (event) => {
    event.preventDefault();
    holdToken("teller", event.target.elements.token.value);
  };
  return html`
    <main id="sign-in">
      <form class="card" onSubmit=${submit}>
        <h1>${t("title")}</h1>
        <${Field} label="sign_in.label" name="token" type="password" autocomplete="current-password" required autofocus />
        ${state.refusal && html`<p class="note bad" role="alert">${state.refusal}</p>`}
        <button class="primary">${t("sign_in.button")}</button>
        <p class="soft">${t("sign_in.help", { command: html`<code>penproof credential add NAME</code>` })}</p>
      </form>
    </main>
  `;
}

function Bar() {
  const { health, place } = state;
  const badges = {
    customers: health?.conflicts > 0 && html`<${Tag} tone="doubt">${health.conflicts}<//>`,
    referrals: health?.open_referrals > 0 && html`<${Tag} tone="doubt">${health.open_referrals}<//>`,
    kiosk: !(state.kiosk && health?.healthy) && html`<${Tag} tone="bad">!<//>`,
  };
  const tab = (name) => html`
    <button aria-current=${name === place.tab ? "page" : null} onClick=${() => go({ tab: name })}>
      ${t(`tab.${name}`)} ${badges[name] && html`<span class="badge">${badges[name]}</span>`}
    </button>
  `;
  return html`
    <header class="bar">
      <h1>Penproof</h1>
      <nav>${Object.keys(tabs).map(tab)}</nav>
      <span id="teller">${who(state.me.name)}</span>
      <button onClick=${signOut}>${t("sign_out")}</button>
    </header>
  `;
}

function Tab() {
  const { shown } = state;
  if (!state.kiosk) return html`<p class="empty">${t("offline.text")}</p>`;
  if (shown?.error) return html`<p class="note bad" role="alert">${fromDaemon(shown.error.message)}</p>`;
  return shown && html`<${tabs[shown.place.tab].View} ...${shown} />`;
}

const Console = ({ notice, dialog }) => html`
  <div id="console">
    <${Bar} />
    <${Strip} />
    <main><${Tab} /></main>
    <footer id="notice" class=${notice?.tone}><p role="alert">${notice?.text}</p></footer>
    ${dialog && html`<${Dialog} ...${dialog} />`}
  </div>
`;

const draw = () => render(state.me ? html`<${Console} ...${state} />` : html`<${SignIn} />`, document.getElementById("page"));

function onState(now) {
  // The steps of an open session change nothing else, and reading then would delay its decision.
  const facts = (each) => JSON.stringify({ ...each, clock_s: null, session: each?.session?.id });
  const changed = facts(state.kiosk) !== facts(now);
  const asksAbout = state.dialog?.session;
  if (asksAbout && !(asksAbout === now.session?.id && isOpen(now.session))) closeDialog();
  update({ kiosk: now });
  if (changed) refresh();
}

function onLost(refused) {
  if (refused) return location.reload();
  closeDialog();
  update({ kiosk: null, health: null, notice: null });
}

function signOutWhenIdle() {
  let idle;
  const stayIn = () => {
    clearTimeout(idle);
    idle = setTimeout(signOut, IDLE_SIGN_OUT_MS);
  };
  for (const activity of ["pointerdown", "keydown"]) addEventListener(activity, stayIn);
  stayIn();
}

async function signIn() {
  const me = await api.get("/v1/me");
  if (me.role !== "teller") return update({ refusal: t("sign_in.wrong_role", { role: me.role }) });
  state.me = me;
  signOutWhenIdle();
  addEventListener("popstate", (event) => arrive(event.state ?? { tab: "customers" }));
  setInterval(() => state.kiosk && !document.hidden && refresh(), REREAD_MS);
  api.follow({ state: onState, lost: onLost });
}

await loadTexts("/console/texts.json");
attach({ draw, tabs });
if (token) signIn().catch((error) => update({ refusal: error.status === 401 ? t("sign_in.invalid") : fromDaemon(error.message) }));
else draw();
