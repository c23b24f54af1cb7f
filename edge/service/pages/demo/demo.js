// The demo: a newcomer enrols, signs and forges, one step at a time, and each verdict is explained.

import { Api, heldToken, nullIfMissing } from "../api.js";
import { Pad } from "../pad.js";
import { Picture, Scale } from "../picture.js";
import { fromDaemon, html, render, toneOf } from "../view.js";

const CUSTOMER = "you";
const CUSTOMER_PATH = `/v1/customers/${CUSTOMER}`;

const STEPS = {
  enrol: { name: "Enrol", title: "Teach it your signature", text: "Sign in the box with a finger, a pen or a mouse. Any signature that you can repeat will do." },
  sign: { name: "Sign", title: "Now sign as a customer would", text: "Write the same signature, at your usual speed." },
  forge: { name: "Forge", title: "Now try to forge it", text: "Copy this. Better still, ask somebody else to, or use your other hand." },
};
const HEADLINES = { enrolled: "You are enrolled", accept: "Accepted", refer: "Too close to call", reject: "Rejected", locked: "Locked" };
const LOCKED = "After five failures in a row a kiosk makes the signer wait, so that a forger cannot practise. The demo has unlocked you.";
const EXPLANATIONS = {
  enrol: { enrolled: "The kiosk keeps these signatures, encrypted. It has noted their shape, and also how fast each part was written." },
  sign: {
    accept: "The shape and the rhythm match your references. A bank would get a signed receipt and go ahead.",
    refer: "It is like yours, but not enough to be sure. At a branch you would sign again, or a teller would decide.",
    reject: "This is too unlike your references. That happens more with a mouse than with a pen. Try writing as you did before.",
    locked: LOCKED,
  },
  forge: {
    accept: "This forgery got through. Your own hand knows the rhythm, which a stranger cannot see, and a short signature is easy to copy.",
    refer: "The forgery was not accepted. It is near enough that a teller would check who signed; the teller console shows it now.",
    reject: "The forgery was caught. A copy may look right, but a forger cannot see how fast each part was written.",
    locked: LOCKED,
  },
};

const REFUSALS = {
  simple: "That is too easy to copy. Write a whole name.",
  duplicate: "That signature came twice. Write it afresh.",
  inconsistent: "One signature was unlike the rest, so it is left out.",
};

const [screenToken, tellerToken = ""] = (heldToken("demo") ?? "").split(",");
const api = new Api(tellerToken);
const state = { step: "enrol", enrolment: null, outcome: null, target: null, thresholds: null, trouble: null, working: true };
let pad;

// Runs one step of the demo. The pad is closed meanwhile, so no reply can wipe a new signature.
async function run(work) {
  Object.assign(state, { working: true, trouble: null });
  draw();
  try {
    await work();
  } catch (error) {
    const advice = { 0: "The demo has stopped.", 401: "Open the whole address that the demo printed." };
    state.trouble = advice[error.status] ?? REFUSALS[state.enrolment?.notice?.code] ?? `${fromDaemon(error.message)}.`;
  }
  state.working = false;
  pad.wipe();
  draw();
}

const begin = (step) => () =>
  run(async () => {
    if (step === "forge") [state.target] = await api.get(`${CUSTOMER_PATH}/references`);
    Object.assign(state, { step, outcome: null });
  });

const start = (request) => api.call("POST", "/v1/sessions", { customer: CUSTOMER, source: "upload", ...request });
const upload = (session) => api.call("POST", `/v1/sessions/${session.id}/file`, pad.file());
const cancel = (session) => api.call("POST", `/v1/sessions/${session.id}/cancel`);

async function enrol() {
  const { id } = (state.enrolment ??= await start({ kind: "enroll", replace: true }));
  sessionStorage.setItem("enrolment", id);
  try {
    state.outcome = (await upload({ id })).outcome;
  } finally {
    // A refusal may have dropped an earlier signature, or ended the session.
    const session = await api.get(`/v1/sessions/${id}`).catch(nullIfMissing);
    state.enrolment = session?.state === "signing" ? session : null;
  }
}

async function verify() {
  const session = await start({ kind: "verify" });
  try {
    state.outcome = session.outcome ?? (await upload(session)).outcome;
  } finally {
    await cancel(session); // it is still open if the ink was unusable
  }
  if (state.outcome.decision === "locked") await api.call("POST", `${CUSTOMER_PATH}/unlock`);
}

// What to offer after a verdict. The first is the obvious next step.
function nextSteps() {
  const accepted = state.outcome.decision === "accept";
  const [again, forge, anew] = [["Sign again", "sign"], ["Next: try to forge it", "forge"], ["Enrol another signature", "enrol"]];
  if (state.step === "enrol") return [["Next: sign", "sign"]];
  if (state.step === "sign") return accepted ? [forge, again] : [again, ["Skip to forging", "forge"], anew];
  return [["Try another forgery", "forge"], ["Sign as yourself", "sign"], anew];
}

function Verdict({ decision, score, reasons }) {
  return html`
    <section id="verdict" class="card ${toneOf(decision)}">
      <h2 tabindex="-1" ref=${focus}>${HEADLINES[decision]}</h2>
      <p>${EXPLANATIONS[state.step][decision]}</p>
      ${score !== null &&
      html`
        <${Scale} score=${score} thresholds=${state.thresholds} names=${["Reject", "Too close to call", "Accept"]} />
        <p class="soft">
          Score ${score.toFixed(2)}; an accept needs ${state.thresholds.accept.toFixed(2)}.${" "}
          ${reasons.map((reason) => `${fromDaemon(reason)}.`).join(" ")}
        </p>
      `}
      <div class="buttons">
        ${nextSteps().map(([label, step], index) => html`<button class=${index ? "" : "primary"} onClick=${begin(step)}>${label}</button>`)}
      </div>
    </section>
  `;
}

const focus = (element) => element?.focus();

function Task({ step, enrolment, target, trouble, working }) {
  const [signed, needed] = [enrolment?.signed ?? 0, enrolment?.needed ?? 3];
  const idle = working || !pad || pad.empty;
  const clear = () => {
    pad.wipe();
    draw();
  };
  return html`
    <section id="task" class="card" hidden=${Boolean(state.outcome)}>
      <div class="brief">
        <div><h2>${STEPS[step].title}</h2><p class="soft">${STEPS[step].text}</p></div>
        ${step === "forge" && html`<${Picture} signature=${target} label="The signature to forge" />`}
      </div>
      <div class="paper">
        <canvas id="pad" role="img" aria-label="Signing area"></canvas>
        <p role="status" class=${trouble ? "note doubt" : "soft"}>
          ${trouble} ${step === "enrol" ? `Signature ${signed + 1} of ${needed}: sign here, then press Done` : "Sign here, then press Done"}
        </p>
      </div>
      <div class="buttons">
        <button class="primary" disabled=${idle} onClick=${() => run(step === "enrol" ? enrol : verify)}>Done</button>
        <button disabled=${idle} onClick=${clear}>Clear</button>
      </div>
    </section>
  `;
}

const Demo = () => html`
  <header><h1>Penproof demo</h1></header>
  <main>
    <ol>
      ${Object.entries(STEPS).map(([step, { name }]) => html`<li aria-current=${step === state.step ? "step" : null}>${name}</li>`)}
    </ol>
    <${Task} ...${state} />
    ${state.outcome && html`<${Verdict} ...${state.outcome} />`}
    <p class="soft">
      All this stays on the computer that runs the demo, and is deleted when it stops. A branch has${" "}
      <a href="/console#${tellerToken}" target="_blank">the teller console</a> and${" "}
      <a href="/#${screenToken}" target="_blank">the signing screen</a>.
    </p>
  </main>
`;

function draw() {
  render(html`<${Demo} />`, document.getElementById("page"));
  pad ??= new Pad(document.getElementById("pad"), draw);
  pad.drawable = !state.working;
}

run(async () => {
  state.thresholds = (await api.get("/v1/health")).thresholds;
  const unfinished = sessionStorage.getItem("enrolment"); // from before a reload
  if (unfinished) await cancel({ id: unfinished }).catch(nullIfMissing);
  if ((await api.get("/v1/customers", { search: CUSTOMER })).includes(CUSTOMER)) state.step = "sign";
});
