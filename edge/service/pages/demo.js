// The signing screen, with a newcomer playing the teller beside it.

import { Api, heldToken, isOpen } from "./api.js";
import { $, decisionTag, sentence } from "./dom.js";
import { Picture } from "./picture.js";

const CUSTOMER = "you";

const [screenToken, tellerToken = ""] = (heldToken("demo") ?? "").split(",");
const api = new Api(tellerToken);
let session = null;

function say(tone, ...parts) {
  $("verdict").hidden = false;
  $("verdict").className = tone;
  $("verdict").replaceChildren(...parts);
}

const step = (guide, start) => async ({ target }) => {
  for (const button of document.querySelectorAll("button")) button.classList.toggle("primary", button === target);
  $("guide").textContent = guide;
  $("target").hidden = $("verdict").hidden = true;
  $("screen").focus(); // before the session opens, so that nothing moves under a pen
  try {
    if (isOpen(session)) await api.call("POST", `/v1/sessions/${session.id}/cancel`);
    await api.call("POST", "/v1/sessions", { customer: CUSTOMER, ...(await start()) });
  } catch (error) {
    say("note bad", sentence(error.message));
  }
};

$("enrol").onclick = step("Sign three times, and press Done after each.", () => ({ kind: "enroll", replace: true }));
$("verify").onclick = step("Sign as you did before.", () => ({ kind: "verify" }));
$("forge").onclick = step("Have somebody copy this, or copy it yourself with your other hand.", async () => {
  const [reference] = await api.call("GET", `/v1/customers/${CUSTOMER}/references`);
  $("target").replaceChildren(new Picture(reference, "The signature to forge").element);
  $("target").hidden = false;
  return { kind: "verify" };
});

$("screen").src = `/#${screenToken}`;
$("console-link").href = `/console#${tellerToken}`;

const markEnrolled = () => ($("verify").disabled = $("forge").disabled = false);
api.call("GET", `/v1/customers?search=${CUSTOMER}`).then((ids) => ids.includes(CUSTOMER) && markEnrolled());

api.follow({
  state(state) {
    session = state.session;
    if (isOpen(session)) $("verdict").hidden = true;
    if (!session?.outcome) return;
    const { decision, score, reasons } = session.outcome;
    if (decision === "enrolled") markEnrolled();
    const notes = [score === null ? "" : `score ${score.toFixed(2)}`, ...reasons].filter(Boolean);
    say("", decisionTag(decision), ...notes.map((note) => ` ${sentence(note)}.`));
  },
  lost: (refused) => say("note bad", refused ? "Open the whole address that the demo printed." : "The demo has stopped."),
});
