// The signing screen. It shows the state that the daemon sends, and decides nothing.

import { Api, heldToken, holdToken, isOpen } from "./api.js";
import { $, el, toneOf } from "./dom.js";
import { showKeys } from "./keypad.js";
import { Pad } from "./pad.js";

const FORGET_ID_MS = 30_000;
const FAULT_SHOWN_MS = 5_000;
const TICK = "M14 25l7 7 13-15";
const CLOCK = "M24 11a13 13 0 1 0 .01 0M24 17v7l5 3";
const SYMBOLS = {
  accept: TICK,
  enrolled: TICK,
  refer: "M18 19a6 6 0 1 1 9.5 4.9c-2.2 1.5-3.5 2.5-3.5 5.1M24 35v.1",
  reject: "M16 16l16 16M32 16L16 32",
  locked: "M15 22h18v13H15zM18.5 22v-4.5a5.5 5.5 0 0 1 11 0V22",
  "timed-out": CLOCK,
  busy: CLOCK,
  unplugged: "M20 11v7M28 11v7M15 18h18v5a9 9 0 0 1-18 0zM24 32v6",
  welcome: "M13 35l2-7 15-15 5 5-15 15zM27 16l5 5",
};
const ALERT = "M24 13v14M24 35v.1";

const texts = await (await fetch("/texts.json")).json();
const api = new Api(heldToken("screen") ?? "");
const pad = new Pad($("pad"), render);

let kiosk = null; // the daemon's last state, or null while it does not answer
let refused = false;
let fault = false;
let sending = false;
let dismissed = null; // the session whose outcome the customer has seen
let typed = null; // { customer, session }: who may sign again without typing their ID
let forgetting;

const text = (name, values = {}) => texts[name].replace(/{(\w+)}/g, (_, key) => values[key]);

function render() {
  const session = kiosk?.session;
  const unplugged = kiosk?.tablet && !kiosk.tablet.ready;
  const ended = session && !isOpen(session) && session.source !== "upload";
  if (refused) show("connect", $("token"));
  else if (!kiosk) showMessage("offline", "bad");
  else if (fault) showMessage("failed", "bad");
  else if (ended && session.id !== dismissed && session.state !== "cancelled") showOutcome(session);
  else if (kiosk.busy && session.source === "upload") showMessage("busy", "calm");
  else if (kiosk.busy && !(unplugged && session.source === "tablet")) showSigning(session);
  else if (unplugged) showMessage("unplugged", "doubt");
  else if (kiosk.self_service) show("welcome", $("customer"));
  else showMessage("welcome", "calm", text("welcome.teller"));
  $("continue").disabled = sending || !$("customer").value.trim();
}

function show(view, focus, state = view) {
  if (document.body.dataset.state === state) return;
  document.body.dataset.state = state;
  for (const each of document.querySelectorAll(".view")) each.classList.toggle("shown", each.id === view);
  $("customer").value = "";
  focus.focus();
}

function showMessage(name, tone, advice = text(`${name}.text`), buttons = []) {
  $("message").classList.remove("good", "doubt", "bad", "calm");
  $("message").classList.add(tone);
  $("symbol").setAttribute("d", SYMBOLS[name] ?? ALERT);
  setText("headline", text(`${name}.title`));
  setText("advice", advice);
  for (const id of ["finish", "again"]) $(id).hidden = !buttons.includes(id);
  show("message", $(buttons.at(-1) ?? "headline"), `message-${name}`);
}

function showOutcome({ id, state, decision, wait_s: wait }) {
  const name = decision ?? state;
  const retry = typed?.session === id && !wait && ["refer", "reject", "timed-out"].includes(name);
  const advice = wait ? text("wait.text", { when: inTime(wait) }) : undefined;
  showMessage(name, name === "failed" ? "bad" : toneOf(name), advice, retry ? ["finish", "again"] : ["finish"]);
}

function showSigning({ kind, source, state, signed, needed, notice, transaction }) {
  const separate = source === "tablet" && !kiosk.tablet.on_screen;
  const ready = state === "signing" && !sending;
  const number = Math.min(signed + 1, needed);
  const usual = signed ? "hint.more" : separate ? "hint.tablet" : "hint.screen";
  const steps = Array.from({ length: kind === "enroll" ? needed : 0 }, (_, index) => index < signed);
  setText("task", text(`${kind}.title`, { number, needed }));
  setText("hint", text(state !== "signing" ? `hint.${state}` : notice ? `notice.${notice}` : usual));
  $("hint").classList.toggle("doubt", state === "signing" && notice !== null);
  $("progress").replaceChildren(...steps.map((done) => el(done ? "i.signed" : "i")));
  $("reference").hidden = !transaction;
  setText("transaction", transaction);
  $("clear").disabled = $("done").disabled = !ready || pad.empty;
  pad.drawable = ready && source === "browser";
  show("signing", $("task"));
}

// A screen reader repeats a text that is set again.
function setText(id, value) {
  if ($(id).textContent !== value) $(id).textContent = value;
}

function inTime(seconds) {
  const [count, unit] = seconds < 100 ? [seconds, "second"] : [Math.ceil(seconds / 60), "minute"];
  return new Intl.RelativeTimeFormat(texts.language).format(count, unit);
}

async function send(action) {
  sending = true;
  render();
  try {
    await action();
  } catch (error) {
    // A conflict means that the state has moved on, and the stream is about to say how.
    fault = error.status !== 409;
    setTimeout(() => {
      fault = false;
      render();
    }, FAULT_SHOWN_MS);
  }
  sending = false;
  render();
}

const act = (action, body) => send(() => api.call("POST", `/v1/sessions/${kiosk.session.id}/${action}`, body));

const startFor = (customer) =>
  send(async () => {
    typed = { customer, session: (await api.call("POST", "/v1/screen/sessions", { customer })).id };
  });

function reportArea() {
  if (kiosk?.tablet?.on_screen) api.call("PUT", "/v1/screen/area", pad.area).catch(() => {});
}

function onState(state) {
  const [was, now] = [kiosk?.session, state.session];
  const wasOnScreen = kiosk?.tablet?.on_screen;
  kiosk = state;
  if (was?.id !== now?.id || was?.turn !== now?.turn) pad.wipe();
  if (was && !now) typed = null;
  if (!wasOnScreen) reportArea();
  render();
}

document.documentElement.lang = texts.language;
document.documentElement.dir = texts.direction;
for (const element of document.querySelectorAll("[data-text]")) element.textContent = texts[element.dataset.text];
$("pad").ariaLabel = texts.pad;
showKeys($("keys"), $("customer"), texts);

$("customer").oninput = () => {
  clearTimeout(forgetting);
  forgetting = setTimeout(() => {
    $("customer").value = "";
    render();
  }, FORGET_ID_MS);
  render();
};
$("welcome").onsubmit = (event) => {
  event.preventDefault();
  startFor($("customer").value.trim());
  showKeys($("keys"), $("customer"), texts);
};
$("connect").onsubmit = (event) => {
  event.preventDefault();
  holdToken("screen", $("token").value);
};
$("cancel").onclick = () => act("cancel");
$("clear").onclick = () => act("clear");
$("done").onclick = () => (kiosk.session.source === "browser" ? act("ink", pad.file()) : act("done"));
$("again").onclick = () => startFor(typed.customer);
$("finish").onclick = () => {
  dismissed = kiosk.session.id;
  typed = null;
  render();
};
addEventListener("keydown", (event) => {
  const shortcuts = { Enter: "done", Backspace: "clear", Delete: "clear", Escape: "cancel" };
  const pressesButton = event.key === "Enter" && event.target.matches("button:enabled");
  if (document.body.dataset.state === "signing" && !pressesButton) $(shortcuts[event.key])?.click();
});
addEventListener("resize", reportArea);
addEventListener("contextmenu", (event) => event.preventDefault());

api.follow({
  state: onState,
  ink: (points) => pad.show(points, kiosk.tablet),
  lost(wasRefused) {
    kiosk = null;
    refused = wasRefused;
    pad.wipe();
    render();
  },
});
