// The table of `luge stats`, for the range and the names that the search matches.
import type { Answers, Statistics } from "../answers";
import { button, make, type Content } from "../dom";
import { ask, type Asking } from "../server";
import { scope, state, update } from "../state";
import { formatCount, formatDuration, formatEstimate, formatPercent, formatRoughly } from "../units";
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
// The parts of the self time. They show once a state other than plain running has this share of the rows' time.
const NOTABLE_SHARE = 0.05;
const STATE_COLUMNS: [string, TimeField][] = [
  ["CPU", "cpu_ns"],
  ["In kernel", "kernel_ns"],
  ["Blocked", "blocked_ns"],
  ["CPU wait", "waiting_ns"],
];

function timeColumns(rows: Row[]): [string, TimeField][] {
  const sum = (field: TimeField): number => rows.reduce((all, row) => all + (row[field] ?? 0), 0);
  const notable = STATE_COLUMNS.filter(([, field]) => {
    const time = field === "cpu_ns" ? sum("blocked_ns") + sum("waiting_ns") : sum(field);
    return field === `${state.sort}_ns` || time > NOTABLE_SHARE * sum("self_ns");
  });
  return [...TIME_COLUMNS.slice(0, 2), ...notable, ...TIME_COLUMNS.slice(2)];
}

function heading(title: string, sort = title.toLowerCase()): HTMLElement {
  const isChosen = sort === state.sort;
  const choose = button("", () => update({ sort, isReversed: isChosen && !state.isReversed }), title);
  choose.dataset.key = sort;
  const cell = make("th", sort === "name" ? "text" : "", choose);
  if (isChosen) cell.ariaSort = state.isReversed === (sort === "name") ? "descending" : "ascending";
  return cell;
}

function errorOf(row: Row, field: TimeField): number {
  if (field === "total_ns") return row.total_error_ns;
  if (field === "mean_ns") return row.estimated ? row.total_error_ns / Math.max(row.calls, 1) : 0;
  const isOfSelf = field === "self_ns" || STATE_COLUMNS.some(([, each]) => each === field);
  return isOfSelf ? row.self_error_ns * Math.sqrt((row[field] ?? 0) / Math.max(row.self_ns ?? 0, 1)) : 0;
}

function timeCell(row: Row, field: TimeField): HTMLElement {
  const value = row[field];
  const error = errorOf(row, field);
  const cell = make("td", "", value === null ? "–" : formatEstimate(value, error));
  if (value !== null && error > 0) cell.title = `± ${formatDuration(error)}`;
  return cell;
}

function callsText(row: Row): string {
  if (row.calls === 0) return "–";
  return row.estimated_calls ? `~${formatRoughly(row.calls)}` : (row.lower_bound ? "≥" : "") + formatCount(row.calls);
}

function tableRow(row: Row, traced: number, columns: [string, TimeField][]): HTMLElement {
  const bar = make("i", "share-bar");
  bar.style.transform = `scaleX(${Math.min((row.self_ns ?? 0) / Math.max(traced, 1), 1)})`;
  const name = button("row", () => update({ histogramOf: row.id, tab: "histogram" }), nameTag(row.id));
  name.title = row.name;
  return make(
    "tr",
    "",
    make("td", "text wide", name),
    make("td", "share", bar, make("span", "", formatPercent(row.self_ns ?? 0, traced))),
    make("td", "", callsText(row)),
    ...columns.map(([, field]) => timeCell(row, field)),
    make("td", "text faint", row.module ?? row.kind),
  );
}

async function table(slot: Slot, limit: number, asking: Asking): Promise<Content[]> {
  const order = { sort: state.sort, reverse: Number(state.isReversed), limit, match: state.search || undefined };
  const { rows, more_rows, traced_ns, luge_ns } = await ask("stats", { ...scope(), ...order }, asking);
  if (rows.length === 0) return [note(state.search ? "No call here matches the search." : "There are no calls here.")];
  const columns = timeColumns(rows);
  const headings = [
    heading("Name"),
    make("th", "", "Self %"),
    heading("Calls"),
    ...columns.map(([title, field]) => heading(title, field.replace("_ns", ""))),
  ];
  const showMore = (): void => void slot.load((again) => table(slot, 4 * limit, again));
  return [
    make(
      "table",
      "",
      make("thead", "", make("tr", "", ...headings, make("th", "text", "Module"))),
      make("tbody", "", ...rows.map((row) => tableRow(row, traced_ns, columns))),
    ),
    more_rows > 0 && make("p", "note", button("action", showMore, `Show more of the other ${formatCount(more_rows)}`)),
    luge_ns > traced_ns / 100 && note(`Luge took ${formatDuration(luge_ns)} more, which is in no row.`),
  ];
}

export function setUpStatistics(): void {
  whenShown("statistics", ["range", "thread", "sort", "isReversed", "search"], (asking, slot) =>
    table(slot, ROWS_AT_A_TIME, asking),
  );
}
