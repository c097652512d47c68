// Moving the visible range of time, and choosing calls.
import type { Call, Place } from "./answers";
import { showMessage } from "./notices";
import { LatestWork, ask, type Parameters } from "./server";
import { state, update, watch, type TimeRange } from "./state";
import { clamp } from "./units";

const NARROWEST_NS = 20;
const MARGIN = 0.004; // of the run, so that its ending shows
// A call that takes less of the visible range is hard to see.
const LEAST_SHARE = 1 / 100;

export function wholeRun(): TimeRange {
  const length = Math.max(state.trace.duration_ns, NARROWEST_NS);
  return { from: 0, to: length * (1 + MARGIN) };
}

export function visibleRange(): TimeRange {
  const whole = wholeRun();
  if (!state.visible) return whole;
  const length = clamp(state.visible.to - state.visible.from, NARROWEST_NS, whole.to);
  const from = clamp(state.visible.from, 0, whole.to - length);
  return { from, to: from + length };
}

export function showRange(from: number, to: number): void {
  update({ visible: to - from >= wholeRun().to ? null : { from, to } });
}

// Of a flight recording that ran for days, only the end is worth a first look.
export function showKeptEnd(): void {
  const { gaps, duration_ns: end } = state.trace;
  const keptFrom = gaps.reduce((latest, gap) => Math.max(latest, gap.what === "overwritten" ? gap.to_ns : 0), 0);
  if (keptFrom > end / 2 && keptFrom < end) zoomTo(keptFrom, end);
}

// The time at `pivot`, a share of the visible range, stays where it is.
export function zoom(factor: number, pivot = 0.5): void {
  const { from, to } = visibleRange();
  const length = Math.max((to - from) / factor, NARROWEST_NS);
  const start = from + pivot * (to - from - length);
  showRange(start, start + length);
}

export function pan(share: number): void {
  const { from, to } = visibleRange();
  showRange(from + share * (to - from), to + share * (to - from));
}

export function zoomTo(from: number, to: number, share = 0.8): void {
  const half = Math.max((to - from) / share, NARROWEST_NS) / 2;
  showRange((from + to) / 2 - half, (from + to) / 2 + half);
}

function bringIntoView(call: Call): void {
  const { from, to } = visibleRange();
  const length = call.end_ns - call.start_ns;
  const isTiny = !call.instant && length < (to - from) * LEAST_SHARE;
  const [middle, half] = [(call.start_ns + call.end_ns) / 2, Math.max(to - from, length / 0.8) / 2];
  if (isTiny) zoomTo(call.start_ns, call.end_ns, 0.3);
  else if (call.end_ns < from || call.start_ns > to) showRange(middle - half, middle + half);
  update({ revealed: call });
}

const loading = new LatestWork(showMessage);

async function load(place: Place, signal: AbortSignal): Promise<Call> {
  const call = await ask("call", { ...place }, { signal });
  update({ call, selected: call.place });
  return call;
}

export function select(place: Place): void {
  loading.start(async (signal) => update({ revealed: await load(place, signal) }));
}

export function goTo(place: Place): void {
  loading.start(async (signal) => bringIntoView(await load(place, signal)));
}

export function clearSelection(): void {
  loading.cancel();
  update({ selected: null, call: null });
}

// The nearest call that `wanted` describes, beyond the selected one or in the visible range. It wraps around.
export function goToNext(wanted: Parameters, isBackward = false, then?: (call: Call) => void): void {
  const { call } = state;
  const { from, to } = visibleRange();
  const beyond = call
    ? { time: call.start_ns, track: call.track, depth: call.depth }
    : { time: isBackward ? Math.ceil(to) : Math.floor(from) - 1 };
  loading.start(async (signal) => {
    const search = { ...wanted, backward: Number(isBackward) };
    const asking = { signal, onProgress: () => showMessage("Searching…") };
    const place =
      (await ask("find", { ...search, ...beyond }, asking)).place ?? (await ask("find", search, asking)).place;
    if (!place) throw new Error("No timed call matches.");
    const found = await load(place, signal);
    bringIntoView(found);
    then?.(found);
  });
}

// The address may select a call too.
export function followSelection(): void {
  watch(["selected"], () => {
    const { selected, call } = state;
    if (!selected) update({ call: null });
    else if (selected !== call?.place) loading.start(async (signal) => void (await load(selected, signal)));
  });
}
