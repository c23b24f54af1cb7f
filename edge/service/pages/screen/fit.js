// Text in an element marked data-fit shrinks until all of it shows. The element keeps its size,
// so a long translation or reference is neither cut off nor moves the pad.

const STEP = 0.94;
const SMALLEST = 0.2; // only so that the search ends
const SMALLEST_LEGIBLE = 0.44; // about 9 px at 800x480
const IN_NO_FONT = "\u{10ffff}";

const fittedTo = new WeakMap();

export function fitTexts() {
  for (const element of document.querySelectorAll("[data-fit]")) {
    const situation = `${element.clientWidth} ${element.clientHeight} ${element.innerHTML}`;
    if (fittedTo.get(element) === situation) continue;
    fittedTo.set(element, situation);
    for (let share = 1; share > SMALLEST; share *= STEP) {
      element.style.setProperty("--fit", share);
      if (element.scrollWidth <= element.clientWidth && element.scrollHeight <= element.clientHeight) break;
    }
  }
}

// Whether a fitted text can be read: it is large enough, and some font has each of its characters.
export function isLegible(element) {
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  context.font = `100px ${getComputedStyle(element).fontFamily}`;
  const outline = (character) => {
    const size = context.measureText(character);
    return [size.width, ...["Left", "Right", "Ascent", "Descent"].map((side) => size[`actualBoundingBox${side}`])].join();
  };
  const emptyBox = outline(IN_NO_FONT);
  const drawn = [...new Set(element.textContent)].every((character) => outline(character) !== emptyBox);
  return drawn && element.style.getPropertyValue("--fit") >= SMALLEST_LEGIBLE;
}
