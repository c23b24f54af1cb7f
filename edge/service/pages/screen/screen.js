// The signing screen. It draws the state that the daemon sends, and decides nothing.

import { Api, heldToken, holdToken } from "../api.js";
import { Pad } from "../pad.js";
import { fromDaemon, html, loadTexts, render, t, toneOf } from "../view.js";
import { fitTexts, isLegible } from "./fit.js";
import { Keypad } from "./keypad.js";
import { Cross, pressTapped, windowShape } from "./pen.js";
import { Button, Connect, Consent, countdown, inTime, maskedId, Message, Signing } from "./views.js";

const TICK_MS = 250;
const FAULT_SHOWN_S = 5;
const ABANDONED_INK_S = 8; // then the browser's ink is wiped, so that nobody else can send it
const INK_WARNING_S = 5; // before the ink is wiped or judged; a pause between strokes shows none
const SHORTEST_PAUSE_S = 1.5;
const TIME_WARNING_S = 20;
const QUESTION_SETTLES_S = 1; // a finger on its way to a key must not answer a new question
const REPEAT_S = 1; // how often typing and writing are reported

await loadTexts("/texts.json");
const api = new Api(heldToken("screen") ?? "");
const now = () => performance.now() / 1000;

const state = {
  kiosk: null, // the daemon's last state, or null while it does not answer
  clockOffset: 0, // from this page's clock to the daemon's
  lost: false,
  refused: false,
  faultUntil: 0,
  sending: false,
  spentTurn: null,
  inkedAt: 0,
  view: null,
  viewSince: 0,
};
let pad = null;

const turnOf = (session) => `${session?.id} ${session?.turn}`;
const secondsUntil = (daemonTime) => daemonTime - state.clockOffset - now();

// Which view is due, as a name and its content. The signing view is always there, and has none.
function chooseView() {
  const { kiosk } = state;
  const message = (name, tone, advice) => [name, html`<${Message} name=${name} tone=${tone} advice=${advice} />`];
  if (state.refused) return ["connect", html`<${Connect} onSubmit=${connect} />`];
  if (!kiosk) return state.lost ? message("offline", "bad") : ["starting"];
  if (now() < state.faultUntil) return message("failed", "bad");
  const { session, busy, tablet } = kiosk;
  if (tablet?.cross) return ["calibration", html`<${Cross} ...${tablet.cross} />`];
  const unplugged = tablet && !tablet.ready;
  if (busy && session.source === "upload") return message("busy", "calm");
  if (busy && !(unplugged && session.source === "tablet")) {
    if (session.question === "turn") return ["turn", turnQuestion(session)];
    if (session.question === "consent") return ["consent", consentQuestion(session)];
    return ["signing"];
  }
  const ended = session && !busy && session.source !== "upload" && session.state !== "cancelled";
  if (ended && !dismissed("outcome", session.id)) return ["outcome", outcome(session)];
  if (kiosk.stick && !dismissed("stick", JSON.stringify(kiosk.stick))) return ["stick", stickMessage(kiosk.stick)];
  if (unplugged) return message("unplugged", "doubt");
  if (!kiosk.self_service) return message("welcome", "calm", t("welcome.teller"));
  return ["keypad", html`<${Keypad} sending=${state.sending} onTyping=${reportTyping} onSubmit=${startFor} />`];
}

function yesButton(question) {
  const settled = state.view === question && now() - state.viewSince > QUESTION_SETTLES_S;
  return html`<${Button} class="primary" text="${question}.button" disabled=${!settled} onPress=${() => act("confirm", { question })} />`;
}

const turnQuestion = (session) =>
  html`<${Message} name="turn" tone="doubt" title=${t("turn.title", { customer: maskedId(session) })}>${yesButton("turn")}<//>`;

const consentQuestion = (session) => html`
  <${Consent} session=${session} warning=${timeWarning(session)}>
    <${Button} id="cancel" text="consent.refuse" onPress=${() => act("cancel")} />
    ${timeWarning(session) && moreTime()} ${yesButton("consent")}
  <//>
`;

// Kept in the tab, so that a reload brings back nothing that has been dismissed.
const dismissed = (view, which) => sessionStorage.getItem(`dismissed ${view}`) === which;

function dismissButton(view, which, text) {
  const dismiss = () => {
    sessionStorage.setItem(`dismissed ${view}`, which);
    draw();
  };
  return html`<${Button} id="finish" text=${text} onPress=${dismiss} />`;
}

function stickMessage(stick) {
  const { stage, step, safe_to_remove: safe, message } = stick;
  const detail = stage === "working" ? t(`stick.${step}`) : message && `${fromDaemon(message)}.`;
  const advice = html`${detail}<b>${t(safe ? "stick.safe" : "stick.wait")}</b>`;
  const [name, tone] = { working: ["stick", "calm"], done: ["stick", "good"], failed: ["failed", "bad"] }[stage];
  return html`<${Message} name=${name} tone=${tone} title=${t(`stick.${stage}`)} advice=${advice}>${dismissButton("stick", JSON.stringify(stick), "stick.hide")}<//>`;
}

// Signing again starts at the keypad: whoever taps may not be the one who typed the last ID.
function outcome(session) {
  const name = session.decision ?? session.state;
  const wait = session.wait_s && secondsUntil(session.ended_at + session.wait_s);
  let advice;
  if (wait > 0 || name === "locked") advice = t("wait.text", { when: inTime(Math.max(wait, 1)) });
  else if (name === "reject" && session.self_service) advice = t("reject.self_service");
  else if (name === "timed-out" && session.signed) advice = t("timed-out.unfinished");
  const again = session.self_service && !(wait > 0) && ["refer", "reject", "timed-out"].includes(name);
  return html`
    <${Message} name=${name} tone=${toneOf(name)} advice=${advice}>
      ${dismissButton("outcome", session.id, again ? "button.again" : "button.finish")}
    <//>
  `;
}

function timeWarning(session) {
  const left = secondsUntil(session.expires_at);
  return left < TIME_WARNING_S && t("hint.expiring", { time: countdown(left) });
}

const moreTime = () => html`<${Button} text="button.more_time" onPress=${() => act("extend")} />`;

// What is about to happen unless the customer acts.
function warning(session) {
  if (pad.empty) return timeWarning(session);
  const paused = now() - state.inkedAt;
  const [text, limit] = session.source === "browser" ? ["hint.wiping", ABANDONED_INK_S] : ["hint.pausing", session.pause_s];
  return paused > SHORTEST_PAUSE_S && limit - paused < INK_WARNING_S && t(text, { time: countdown(limit - paused) });
}

// A reply can overtake the event that starts the next turn and wipes the pad. So a turn takes no
// ink once it has been handed in or cleared, or the start of the next signature would be lost.
const takesInk = (session) => session?.state === "signing" && state.spentTurn !== turnOf(session);

function signing(session) {
  if (!session) return html`<${Signing} />`;
  const ready = takesInk(session);
  const separate = session.source === "tablet" && !state.kiosk.tablet.on_screen;
  const urgent = ready && (warning(session) || (session.notice && t(`notice.${session.notice}`)));
  const usual = session.signed ? "hint.more" : separate ? "hint.tablet" : "hint.screen";
  const hint = urgent || (ready ? pad.empty && t(usual) : t(session.state === "checking" ? "hint.checking" : "hint.waiting"));
  const endTurn = (action, body) => {
    state.spentTurn = turnOf(session);
    act(action, body);
  };
  const done = () => (session.source === "browser" ? endTurn("ink", pad.file()) : endTurn("done"));
  const idle = !ready || pad.empty;
  return html`
    <${Signing} session=${session} hint=${hint} urgent=${urgent}>
      <${Button} id="cancel" text="button.cancel" aria-keyshortcuts="Escape" onPress=${() => act("cancel")} />
      ${ready && pad.empty && timeWarning(session)
        ? moreTime()
        : html`<${Button} id="clear" text="button.clear" aria-keyshortcuts="Backspace" disabled=${idle} onPress=${() => endTurn("clear")} />`}
      <${Button} id="done" class="primary" text="button.done" aria-keyshortcuts="Enter" disabled=${idle} onPress=${done} />
    <//>
  `;
}

function draw() {
  const session = state.kiosk?.session;
  if (session?.source === "browser" && !pad.empty && now() - state.inkedAt > ABANDONED_INK_S) pad.wipe();
  const [view, content] = chooseView();
  const signer = view === "signing" ? session : null;
  render(html`<main>${signing(signer)}<div key=${view}>${content}</div></main>`, document.getElementById("page"));
  pad ??= makePad(document.getElementById("pad"));
  pad.drawable = takesInk(signer) && signer.source === "browser";
  fitTexts();
  if (view === state.view) return;
  Object.assign(state, { view, viewSince: now() });
  document.querySelector(".shown [data-focus]")?.focus();
}

function makePad(canvas) {
  new ResizeObserver(reportArea).observe(canvas);
  return new Pad(canvas, () => {
    state.inkedAt = now();
    const { session } = state.kiosk;
    if (session.source === "browser" && !pad.empty && timeWarning(session)) reportWriting();
    if (document.getElementById("done")?.disabled !== pad.empty) draw();
  });
}

async function send(method, path, body) {
  state.sending = true;
  draw();
  try {
    await api.call(method, path, body);
  } catch (error) {
    state.spentTurn = null;
    // A conflict means that the state has moved on, and the stream is about to say how.
    if (error.status !== 409) state.faultUntil = now() + FAULT_SHOWN_S;
  }
  state.sending = false;
  draw();
}

const sessionPath = (action) => `/v1/sessions/${state.kiosk.session.id}/${action}`;
const act = (action, body) => send("POST", sessionPath(action), body);
const startFor = (customer) => send("POST", "/v1/screen/sessions", { customer });

// Tells the daemon something now and then. If it does not hear, the stream will show that.
function reporter(path) {
  let last = -Infinity;
  return () => {
    if (now() - last < REPEAT_S) return;
    last = now();
    api.call("POST", path()).catch(() => {});
  };
}

const reportTyping = reporter(() => "/v1/screen/typing");
const reportWriting = reporter(() => sessionPath("extend"));

async function reportArea() {
  if (state.kiosk?.tablet) await api.call("PUT", "/v1/screen/area", { ...pad.area, window: windowShape() }).catch(() => {});
}

function connect(event) {
  event.preventDefault();
  holdToken("screen", event.target.token.value);
}

function onState(kiosk) {
  const was = state.kiosk;
  const { session } = kiosk;
  Object.assign(state, { kiosk, clockOffset: kiosk.clock_s - now() });
  if (was && was.stick?.stage !== kiosk.stick?.stage) sessionStorage.removeItem("dismissed stick");
  if (turnOf(was?.session) !== turnOf(session)) pad.wipe();
  draw();
  if (!was) reportArea();
  pressTapped(kiosk.tablet?.taps ?? [], !was);
  if (session?.question) reportSheet(session);
}

// The daemon takes ink once it hears that the summary is drawn. The record will vouch for that
// text, as for a consent's, so one that cannot be read here ends the session.
async function reportSheet({ id, question }) {
  const sheet = document.querySelector(".shown .sheet");
  if (!sheet) return;
  const legible = isLegible(sheet);
  if (legible && question === "consent") return; // that is for the customer to answer
  await reportArea();
  send("POST", `/v1/sessions/${id}/confirm`, { question, legible });
}

function onLost(refused) {
  Object.assign(state, { kiosk: null, lost: true, refused });
  pad.wipe();
  draw();
}

addEventListener("keydown", (event) => {
  const shortcuts = { Enter: "#done, #finish", Backspace: "#clear", Delete: "#clear", Escape: "#cancel" };
  const pressesButton = event.key === "Enter" && event.target.matches("button:enabled");
  if (shortcuts[event.key] && !pressesButton && !event.repeat) document.querySelector(`.shown :is(${shortcuts[event.key]})`)?.click();
});
addEventListener("contextmenu", (event) => event.preventDefault());
addEventListener("resize", draw);
screen.orientation.addEventListener("change", reportArea);
setInterval(() => (state.kiosk?.session || state.view === "failed") && draw(), TICK_MS);

draw();
api.follow({ state: onState, ink: (points) => pad.show(points, state.kiosk.tablet), lost: onLost });
