// Text in an element marked data-fit shrinks until all of it shows. The element keeps its size,
// so a long translation or reference is neither cut off nor moves the pad.

const STEP = 0.94;
const SMALLEST = 0.2; // only so that the search ends

const fittedTo = new WeakMap();

export function fitTexts() {
  for (const element of document.querySelectorAll("[data-fit]")) {
    const situation = `${element.clientWidth} ${element.clientHeight} ${element.textContent}`;
    if (fittedTo.get(element) === situation) continue;
    fittedTo.set(element, situation);
    for (let share = 1; share > SMALLEST; share *= STEP) {
      element.style.setProperty("--fit", share);
      if (element.scrollWidth <= element.clientWidth && element.scrollHeight <= element.clientHeight) break;
    }
  }
}
