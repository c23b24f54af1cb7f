// The teller console: signing in, the tabs, and the banner that follows the kiosk's session.

import { Api, heldToken, holdToken, isOpen } from "./api.js";
import { auditView } from "./audit.js";
import { customersView } from "./customers.js";
import { $, el, sentence, toneOf } from "./dom.js";
import { healthView } from "./health.js";
import { referralsView } from "./referrals.js";
import { button, guarded, tell } from "./widgets.js";

const IDLE_SIGN_OUT_MS = 15 * 60_000;
const VIEWS = { customers: customersView, referrals: referralsView, audit: auditView, kiosk: healthView };

const token = heldToken("teller");
const api = new Api(token ?? "");
const context = { api, open, update, moveOn, sources: [] };
const signOut = () => holdToken("teller", "");
let view;
let last = null; // the kiosk's last state

// What the last step left on the page goes when the teller takes another.
function moveOn() {
  tell(null);
  if (last && !last.busy) hideBanner();
}

async function open(name, subject) {
  for (const other in VIEWS) $(`${other}-tab`).ariaCurrent = other === name ? "page" : null;
  moveOn();
  view = VIEWS[name](context, subject);
  $("view").replaceChildren(view.element);
  await view.show();
}

async function update() {
  const health = await api.call("GET", "/v1/health");
  context.sources = Object.keys(health.sources).filter((name) => health.sources[name]);
  $("referral-count").textContent = health.open_referrals;
  $("referral-count").hidden = !health.open_referrals;
  $("kiosk-trouble").hidden = health.healthy;
}

function showBanner(tone, message, ...controls) {
  $("session").hidden = false;
  $("session").className = `note ${tone}`;
  $("session").replaceChildren(el("span", message), ...controls.filter(Boolean));
}

function showSession(session) {
  const { id, kind, customer, source, signed, needed, notice, outcome, error, state } = session;
  const who = el("b", customer);
  if (isOpen(session)) {
    const task = kind === "enroll" ? `enrolling, ${signed} of ${needed} signed.` : "waiting for the signature.";
    const onchange = guarded(({ target }) => api.call("POST", `/v1/sessions/${id}/file`, target.files[0]));
    showBanner(
      "calm",
      [who, `: ${task} ${sentence(notice?.message ?? "")}`],
      source === "upload" && el("input", { type: "file", ariaLabel: "Signature file", onchange }),
      button("button", "Cancel", () => api.call("POST", `/v1/sessions/${id}/cancel`)),
    );
  } else if (state === "cancelled") {
    hideBanner();
  } else {
    const reasons = [...(outcome?.reasons ?? []), error].filter(Boolean).map((reason) => ` ${sentence(reason)}.`);
    showBanner(
      error ? "bad" : toneOf(outcome?.decision),
      [who, `: ${outcome?.decision ?? state}.`, ...reasons],
      outcome?.decision === "refer" && button("button", "Review", () => open("referrals", outcome.sequence)),
      button("button", "Dismiss", hideBanner),
    );
  }
}

function hideBanner() {
  $("session").hidden = true;
}

async function onState(state) {
  const [was, changed] = [last, (part) => JSON.stringify(last?.[part]) !== JSON.stringify(state[part])];
  const [sessionChanged, tabletChanged] = [changed("session"), changed("tablet")];
  last = state;
  if (state.session && sessionChanged) showSession(state.session);
  else if (!was) hideBanner();
  if (was && (tabletChanged || (sessionChanged && state.session && !state.busy))) {
    await Promise.all([update(), view.refresh(state.session?.customer)]);
  }
}

function onLost(refused) {
  last = null;
  if (refused) location.reload();
  else showBanner("bad", "The kiosk does not answer. Trying again…");
}

async function signIn() {
  const { name, role } = await api.call("GET", "/v1/me");
  if (role !== "teller") throw new Error(`this credential has the role ${role}, not teller`);
  await update();
  $("teller").textContent = name;
  $("console").hidden = false;
  $("sign-out").onclick = signOut;
  for (const tab in VIEWS) $(`${tab}-tab`).onclick = guarded(() => Promise.all([open(tab), update()]));
  let idle;
  const stayIn = () => {
    clearTimeout(idle);
    idle = setTimeout(signOut, IDLE_SIGN_OUT_MS);
  };
  for (const activity of ["pointerdown", "keydown"]) addEventListener(activity, stayIn);
  stayIn();
  guarded(() => open("customers"))();
  api.follow({ state: guarded(onState), lost: onLost });
}

function askForToken(refusal) {
  $("sign-in").hidden = false;
  $("refusal").hidden = !refusal;
  $("refusal").textContent = refusal?.status === 401 ? "This credential is not valid." : sentence(refusal?.message ?? "");
  $("token").focus();
}

$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  holdToken("teller", $("token").value);
};
if (token) signIn().catch(askForToken);
else askForToken();
