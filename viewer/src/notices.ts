// What floats over the page: a tip at the pointer, and a message that fades.
import { fill, part, type Content } from "./dom";
import { clamp } from "./units";

const MESSAGE_MS = 5000;
let messageTimer = 0;

export function showMessage(text: string): void {
  const message = part("message", HTMLElement);
  message.textContent = text;
  message.hidden = false;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (message.hidden = true), MESSAGE_MS);
}

export function showTip(pointer: MouseEvent, ...contents: Content[]): void {
  const tip = part("tip", HTMLElement);
  fill(tip, ...contents);
  tip.hidden = contents.length === 0;
  const fitsBelow = pointer.clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${clamp(pointer.clientX + 12, 0, innerWidth - tip.offsetWidth - 6)}px`;
  tip.style.top = `${fitsBelow ? pointer.clientY + 18 : pointer.clientY - 10 - tip.offsetHeight}px`;
}

export function hideTip(): void {
  part("tip", HTMLElement).hidden = true;
}

export function giveTip(element: HTMLElement, contents: () => Content[]): void {
  element.addEventListener("pointermove", (event) => showTip(event, ...contents()));
  for (const type of ["pointerleave", "click"]) element.addEventListener(type, hideTip);
}
