// What the panels share: loading while they are shown, with progress and errors in their place.
import { colourOf } from "../colours";
import { fill, make, part, type Content } from "../dom";
import { nameOf } from "../names";
import { LatestWork, type Asking } from "../server";
import { state, watch, type State, type Tab } from "../state";

// A range that is being dragged changes with every pixel.
const SETTLING_MS = 60;

export function note(text: string): HTMLElement {
  return make("p", "note", text);
}

export function nameTag(id: number, text = nameOf(id).label): HTMLElement {
  const swatch = make("i", "swatch");
  swatch.style.background = colourOf(id).css;
  return make("span", "name", swatch, text);
}

// An element whose contents come from the server.
export class Slot {
  private readonly work = new LatestWork((message) => this.show(make("p", "note failure", message)));

  constructor(readonly element: HTMLElement = make("div")) {}

  cancel(): void {
    this.work.cancel();
  }

  show(...contents: Content[]): void {
    this.cancel();
    // The focus would be lost with the old contents.
    const focused = this.element.contains(document.activeElement) && document.activeElement instanceof HTMLElement;
    const key = focused ? (document.activeElement as HTMLElement).dataset.key : undefined;
    fill(this.element, ...contents);
    this.element.ariaBusy = "false";
    if (key) this.element.querySelector<HTMLElement>(`[data-key="${key}"]`)?.focus();
  }

  load(contentsFor: (asking: Asking) => Promise<Content[]>): this {
    this.element.ariaBusy = "true";
    const bar = make("progress");
    const onProgress = (fraction: number): void => {
      bar.value = fraction;
      if (!bar.isConnected) fill(this.element, make("p", "note", "Reading the trace ", bar));
    };
    this.work.start(async (signal) => {
      await new Promise((resolve) => setTimeout(resolve, SETTLING_MS));
      signal.throwIfAborted();
      const contents = await contentsFor({ signal, onProgress });
      signal.throwIfAborted();
      this.show(...contents);
    });
    return this;
  }
}

// Reading the whole trace would slow the index down, and with it the timeline.
export function whenShown(
  tab: Tab,
  keys: (keyof State)[],
  load: (asking: Asking, slot: Slot) => Promise<Content[]>,
): void {
  const slot = new Slot(part(`${tab}-panel`, HTMLElement));
  let isWaiting = false;
  const refresh = (): void => {
    isWaiting = tab !== "call" && state.trace.indexed < 1 && !state.range;
    if (state.tab !== tab) slot.cancel();
    else if (isWaiting) slot.show(note("This follows when the trace is indexed. A selected range need not wait."));
    else slot.load((asking) => load(asking, slot));
  };
  watch(["tab", "generation", "theme", "systemIsDark", ...keys], refresh);
  watch(["trace"], () => isWaiting && state.trace.indexed === 1 && refresh());
}
