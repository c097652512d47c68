// The table of `luge stats`, for the range and the names that the search matches.
import type { Answers, Statistics } from "../answers";
import { button, make, type Content } from "../dom";
import { ask, type Asking } from "../server";
import { scope, state, update } from "../state";
import { formatCount, formatDuration, formatPercent } from "../units";
import { type Slot, nameTag, note, whenShown } from "./panel";

type Row = Answers["stats"]["rows"][number];
type TimeField = keyof Statistics & `${string}_ns`;

const ROWS_AT_A_TIME = 200;
const TIME_COLUMNS: [string, TimeField][] = [
  ["Total", "total_ns"],
  ["Self", "self_ns"],
  ["Mean", "mean_ns"],
  ["Min", "min_ns"],
  ["p50", "p50_ns"],
  ["p99", "p99_ns"],
  ["Max", "max_ns"],
];

function heading(title: string): HTMLElement {
  const sort = title.toLowerCase();
  const isChosen = sort === state.sort;
  const choose = button("", () => update({ sort, isReversed: isChosen && !state.isReversed }), title);
  choose.dataset.key = sort;
  const cell = make("th", sort === "name" ? "text" : "", choose);
  if (isChosen) cell.ariaSort = state.isReversed === (sort === "name") ? "descending" : "ascending";
  return cell;
}

function timeCell(row: Row, field: TimeField): HTMLElement {
  const value = row[field];
  const isEstimate = row.estimated && (field === "total_ns" || field === "self_ns");
  return make("td", "", value === null ? "–" : (isEstimate ? "~" : "") + formatDuration(value));
}

function tableRow(row: Row, traced: number): HTMLElement {
  const bar = make("i", "share-bar");
  bar.style.transform = `scaleX(${Math.min((row.self_ns ?? 0) / Math.max(traced, 1), 1)})`;
  const name = button("row", () => update({ histogramOf: row.id, tab: "histogram" }), nameTag(row.id));
  name.title = row.name;
  return make(
    "tr",
    "",
    make("td", "text wide", name),
    make("td", "share", bar, make("span", "", formatPercent(row.self_ns ?? 0, traced))),
    make("td", "", formatCount(row.calls)),
    ...TIME_COLUMNS.map(([, field]) => timeCell(row, field)),
    make("td", "text faint", row.module ?? row.kind),
  );
}

async function table(slot: Slot, limit: number, asking: Asking): Promise<Content[]> {
  const order = { sort: state.sort, reverse: Number(state.isReversed), limit, match: state.search || undefined };
  const { rows, more_rows, traced_ns, counted_calls_left_out } = await ask("stats", { ...scope(), ...order }, asking);
  if (rows.length === 0) return [note(state.search ? "No call here matches the search." : "There are no calls here.")];
  const headings = [
    heading("Name"),
    make("th", "", "Self %"),
    heading("Calls"),
    ...TIME_COLUMNS.map(([title]) => heading(title)),
  ];
  const showMore = (): void => void slot.load((again) => table(slot, 4 * limit, again));
  return [
    make(
      "table",
      "",
      make("thead", "", make("tr", "", ...headings, make("th", "text", "Module"))),
      make("tbody", "", ...rows.map((row) => tableRow(row, traced_ns))),
    ),
    more_rows > 0 && make("p", "note", button("action", showMore, `Show more of the other ${formatCount(more_rows)}`)),
    rows.some((row) => row.estimated) &&
      note("~ Estimated: some calls of a hot, tiny function were counted and not timed."),
    counted_calls_left_out > 0 &&
      note(`${formatCount(counted_calls_left_out, "call")} around this range were only counted, and are left out.`),
  ];
}

export function setUpStatistics(): void {
  whenShown("statistics", ["range", "thread", "sort", "isReversed", "search"], (asking, slot) =>
    table(slot, ROWS_AT_A_TIME, asking),
  );
}
