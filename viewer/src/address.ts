// Keeps the view in the address bar. What is wrong in an address is ignored.
import { FIRST_VIEW, SORTS, TABS, state, update, watch, type TimeRange, type View } from "./state";

// Browsers refuse to change the address many times a second.
const SETTLING_MS = 150;

function numbersIn(text: string | null): number[] {
  const numbers = text ? text.split("_").map(Number) : [];
  return numbers.every(Number.isSafeInteger) ? numbers : [];
}

function readTimeRange(text: string | null): TimeRange | null {
  const [from, to] = numbersIn(text);
  return from !== undefined && to !== undefined && from < to ? { from, to } : null;
}

function timeRangeText(range: TimeRange | null): string {
  return range ? `${Math.round(range.from)}_${Math.round(range.to)}` : "";
}

function readView(): View {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [lane, ...rest] = (fields.get("call") ?? "").split("_");
  const [depth, time, name] = numbersIn(rest.join("_"));
  return {
    visible: readTimeRange(fields.get("window")), // bookmarks have it under that name
    scroll: numbersIn(fields.get("scroll"))[0] ?? 0,
    toggled: fields.get("toggled")?.split("_") ?? [],
    selected:
      lane && depth !== undefined && time !== undefined && name !== undefined ? { lane, depth, time, name } : null,
    range: readTimeRange(fields.get("range")),
    thread: fields.get("thread") ?? "",
    search: fields.get("search") ?? "",
    tab: TABS.find((tab) => tab === fields.get("tab")) ?? FIRST_VIEW.tab,
    sort: SORTS.find((sort) => sort === fields.get("sort")) ?? FIRST_VIEW.sort,
    isReversed: fields.get("reverse") === "1",
    flamePath: numbersIn(fields.get("flame")).join(","),
    histogramOf: numbersIn(fields.get("histogram"))[0] ?? null,
    theme: (["light", "dark"] as const).find((theme) => theme === fields.get("theme")) ?? "",
  };
}

function writeView(): void {
  const { selected } = state;
  const fields = {
    window: timeRangeText(state.visible),
    scroll: state.scroll > 0 ? String(Math.round(state.scroll)) : "",
    toggled: state.toggled.join("_"),
    call: selected ? [selected.lane, selected.depth, selected.time, selected.name].join("_") : "",
    range: timeRangeText(state.range),
    thread: state.thread,
    search: state.search,
    tab: state.tab === FIRST_VIEW.tab ? "" : state.tab,
    sort: state.sort === FIRST_VIEW.sort ? "" : state.sort,
    reverse: state.isReversed ? "1" : "",
    flame: state.flamePath.replace(/,/g, "_"),
    histogram: String(state.histogramOf ?? ""),
    theme: state.theme,
  };
  const hash = new URLSearchParams(Object.entries(fields).filter(([, text]) => text !== "")).toString();
  history.replaceState(null, "", hash ? `#${hash}` : location.pathname);
}

export function followAddress(): void {
  update(readView());
  addEventListener("hashchange", () => update(readView()));
  let timer = 0;
  watch(Object.keys(FIRST_VIEW) as (keyof View)[], () => {
    clearTimeout(timer);
    timer = setTimeout(writeView, SETTLING_MS);
  });
}
