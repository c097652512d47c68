// Builds elements. Strings only ever become text nodes, so nothing from a trace can be markup.

export type Content = Node | string | null | false;

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...contents: Content[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  fill(element, ...contents);
  return element;
}

export function fill(element: Element, ...contents: Content[]): void {
  element.replaceChildren(...contents.filter((content) => content !== null && content !== false));
}

export function button(className: string, onClick: () => void, ...contents: Content[]): HTMLButtonElement {
  const element = make("button", className, ...contents);
  element.addEventListener("click", onClick);
  return element;
}

export function part<Type extends HTMLElement>(id: string, type: new () => Type): Type {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${id}`);
  return element;
}

// Calls `onMove` for the press, and then until the button is released.
export function followDrag(press: PointerEvent, onMove: (event: PointerEvent) => void, onEnd?: () => void): void {
  const target = press.currentTarget as HTMLElement;
  const ended = new AbortController();
  target.setPointerCapture(press.pointerId);
  target.addEventListener("pointermove", onMove, { signal: ended.signal });
  for (const type of ["pointerup", "pointercancel"]) {
    const end = (): void => {
      ended.abort();
      onEnd?.();
    };
    target.addEventListener(type, end, { signal: ended.signal });
  }
  onMove(press);
}
