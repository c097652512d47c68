// The keyboard, and the overlay that lists it.
import { fill, make, part } from "./dom";
import { clearSelection, goToNext, pan, zoom, zoomTo } from "./navigation";
import { hideTip } from "./notices";
import { findNext } from "./search";
import { TABS, state, update, type TimeRange } from "./state";
import { switchTheme } from "./theme";
import type { Pointer } from "./timeline/pointer";
import { step, type Direction } from "./timeline/steps";
import type { Timeline } from "./timeline/timeline";
import { clamp } from "./units";

interface Binding {
  keys: string[];
  shown?: string[];
  does: string;
  act: (index: number) => void; // of the key
}

const MOUSE: [string, string][] = [
  ["Wheel", "Zoom at the pointer"],
  ["Drag", "Move"],
  ["Shift + wheel", "Scroll; so does the wheel over the titles"],
  ["Shift + drag", "Select a range; so does dragging on the axis"],
  ["Click", "Select a call, or fold and unfold a title"],
  ["Double click", "Zoom to a call"],
];
const DIRECTIONS: Direction[] = ["left", "right", "up", "down"];
// A press goes on for this long after its release, so that a tap moves by a useful amount.
const GLIDE_MS = 90;
const ZOOM_PER_MS = 0.0055;
const PAN_PER_MS = 0.0012;

// W, A, S and D move for as long as they are held. They are known by their place, whatever the layout.
function followHeldKeys(move: (code: string, milliseconds: number) => void): (event: KeyboardEvent) => boolean {
  const held = new Map<string, number>(); // until when
  let previous = 0;
  const frame = (): void => {
    const now = performance.now();
    for (const [code, until] of held) {
      move(code, clamp(Math.min(now, until) - previous, 0, 2 * GLIDE_MS));
      if (until <= now) held.delete(code);
    }
    previous = now;
    if (held.size > 0) requestAnimationFrame(frame);
  };
  addEventListener("keyup", ({ code }) => held.has(code) && held.set(code, performance.now() + GLIDE_MS));
  addEventListener("blur", () => held.clear());
  return ({ code }) => {
    if (!/^Key[WASD]$/.test(code)) return false;
    if (held.size === 0) {
      previous = performance.now();
      requestAnimationFrame(frame);
    }
    held.set(code, Infinity);
    return true;
  };
}

function callTimeRange(): TimeRange | null {
  return state.call && { from: state.call.start_ns, to: Math.max(state.call.end_ns, state.call.start_ns + 1) };
}

function bindingsFor(timeline: Timeline): Binding[] {
  return [
    {
      keys: ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"],
      shown: ["←", "→", "↑", "↓"],
      does: "Select a neighbour, the caller, the longest callee",
      act: (index) => step(timeline, DIRECTIONS[index] ?? "down"),
    },
    {
      keys: ["PageUp", "PageDown"],
      does: "Scroll",
      act: (index) => timeline.scrollTo(timeline.view().scroll + (index - 0.5) * 1.6 * timeline.view().height),
    },
    {
      keys: ["f"],
      does: "Zoom to the selected call or range",
      act: () => {
        const range = callTimeRange() ?? state.range;
        if (range) zoomTo(range.from, range.to);
      },
    },
    { keys: ["0"], does: "Show the whole run", act: () => update({ visible: null }) },
    {
      keys: ["r"],
      does: "Make the selected call, or else the visible time, the range",
      act: () => {
        const { from, to } = callTimeRange() ?? timeline.view().visible;
        update({ range: { from: Math.floor(from), to: Math.ceil(to) } });
      },
    },
    {
      keys: ["e"],
      does: "Unfold or fold the selected call's lane",
      act: () => state.call && timeline.toggle(state.call.place.lane),
    },
    {
      keys: ["/"],
      does: "Search for a name, a part of one, or a glob",
      act: () => part("search", HTMLInputElement).select(),
    },
    { keys: ["p", "n"], does: "Previous and next match", act: (index) => findNext(index === 0) },
    {
      keys: ["[", "]"],
      does: "Previous and next call of the selected name",
      act: (index) => state.call && goToNext({ name: state.call.place.name }, index === 0),
    },
    {
      keys: ["1", "2", "3", "4"],
      does: "Call, statistics, flame graph, histogram",
      act: (index) => update({ tab: TABS[index] }),
    },
    {
      keys: ["Escape"],
      shown: ["Esc"],
      does: "Clear the call, then the range, then the search",
      act: () => (state.selected ? clearSelection() : update(state.range ? { range: null } : { search: "" })),
    },
    { keys: ["t"], does: "Light or dark", act: switchTheme },
    { keys: ["?"], does: "This help", act: showHelp },
  ];
}

function showHelp(): void {
  part("help", HTMLDialogElement).showModal();
}

function describe(bindings: Binding[]): void {
  const entry = (keys: string[], does: string): HTMLElement[] => [
    make("dt", "", ...keys.map((key) => make("kbd", "", key.length === 1 ? key.toUpperCase() : key))),
    make("dd", "", does),
  ];
  fill(part("help-mouse", HTMLElement), ...MOUSE.flatMap(([gesture, does]) => entry([gesture], does)));
  fill(
    part("help-keys", HTMLElement),
    ...entry(["w", "s"], "Zoom in and out"),
    ...entry(["a", "d"], "Move left and right"),
    ...bindings.flatMap(({ keys, shown, does }) => entry(shown ?? keys, does)),
  );
}

export function setUpKeys(timeline: Timeline, pointer: Pointer): void {
  const bindings = bindingsFor(timeline);
  describe(bindings);
  const help = part("help", HTMLDialogElement);
  help.addEventListener("click", () => help.close());
  part("show-help", HTMLElement).addEventListener("click", showHelp);
  part("switch-theme", HTMLElement).addEventListener("click", switchTheme);

  const holds = followHeldKeys((code, milliseconds) => {
    const { from, to } = timeline.view().visible;
    const call = callTimeRange();
    const share = call ? ((call.from + call.to) / 2 - from) / (to - from) : -1;
    const way = code === "KeyW" || code === "KeyD" ? milliseconds : -milliseconds;
    if (code === "KeyA" || code === "KeyD") pan(way * PAN_PER_MS);
    else zoom(Math.exp(way * ZOOM_PER_MS), pointer.pivot ?? (share >= 0 && share <= 1 ? share : 0.5));
  });
  addEventListener("keydown", (event) => {
    // AltGr, which some layouts need for brackets, is reported as Control and Alt together.
    if (event.ctrlKey !== event.altKey || event.metaKey || event.defaultPrevented || help.open) return;
    if (event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement) {
      if (event.key === "Escape") timeline.canvas.focus();
      return;
    }
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    // A panel scrolls by these.
    if (/^(Arrow|Page)/.test(key) && part("panels", HTMLElement).contains(document.activeElement)) return;
    const binding = bindings.find(({ keys }) => keys.includes(key));
    if (!holds(event) && !binding) return;
    event.preventDefault();
    hideTip();
    binding?.act(binding.keys.indexOf(key));
  });
}
