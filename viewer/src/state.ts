// All that the page shows follows from this one object. Its parts change it and watch it, and know nothing of
// each other.
import type { Call, Place, Trace } from "./answers";

export const TABS = ["call", "statistics", "flame", "histogram"] as const;
export type Tab = (typeof TABS)[number];

export const SORTS = ["name", "calls", "total", "self", "mean", "min", "p50", "p99", "max"];

export interface TimeRange {
  from: number;
  to: number;
}

// What the address holds.
export interface View {
  visible: TimeRange | null; // the whole run, if null
  scroll: number;
  toggled: string[]; // groups and lanes that are folded or unfolded against their default
  selected: Place | null;
  range: TimeRange | null;
  thread: string;
  search: string;
  tab: Tab;
  sort: string;
  isReversed: boolean;
  flamePath: string;
  histogramOf: number | null;
  theme: "" | "light" | "dark";
}

export interface State extends View {
  trace: Trace;
  generation: number;
  call: Call | null; // the selected one, once it is loaded
  revealed: Call | null; // a call that the timeline is asked to scroll to
  matches: Set<number> | null;
  systemIsDark: boolean;
}

export const FIRST_VIEW: View = {
  visible: null,
  scroll: 0,
  toggled: [],
  selected: null,
  range: null,
  thread: "",
  search: "",
  tab: "statistics",
  sort: "self",
  isReversed: false,
  flamePath: "",
  histogramOf: null,
  theme: "",
};

// `trace` is set before anything watches it.
const current = { ...FIRST_VIEW, generation: 0, call: null, revealed: null, matches: null } as State;
export const state: Readonly<State> = current;

const watchers: { keys: (keyof State)[]; react: () => void }[] = [];

export function update(changes: Partial<State>): void {
  const changed = (Object.keys(changes) as (keyof State)[]).filter((key) => changes[key] !== current[key]);
  Object.assign(current, changes);
  for (const { keys, react } of watchers) if (keys.some((key) => changed.includes(key))) react();
}

// Reacts now, too.
export function watch(keys: (keyof State)[], react: () => void): void {
  watchers.push({ keys, react });
  react();
}

// The parameters that confine an answer to the chosen range and thread.
export function scope(): { from?: number; to?: number; thread?: string } {
  return { from: state.range?.from, to: state.range?.to, thread: state.thread || undefined };
}
