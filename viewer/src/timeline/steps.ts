// Moves the selection from call to call, among those that are drawn.
import { select, showRange } from "../navigation";
import { state, update } from "../state";
import { placeOf } from "./pointer";
import { longestOf, type Piece } from "./row";
import type { Timeline } from "./timeline";

export type Direction = "left" | "right" | "up" | "down";

interface RowId {
  lane: string;
  depth: number;
}

// From top to bottom.
function rowsOf(timeline: Timeline): RowId[] {
  return timeline
    .view()
    .layout.bandsWithin(state.scroll - 60, state.scroll + timeline.view().bottom + 60)
    .flatMap((band) => band.strips)
    .filter(({ lane }) => lane.type !== "counter" && lane.type !== "off-cpu")
    .flatMap(({ lane, rows }) => Array.from({ length: rows }, (_, depth) => ({ lane: lane.id, depth })));
}

function choose({ lane, depth }: RowId, piece: Piece, timeline: Timeline): void {
  const { from, to } = timeline.view().visible;
  const shift = piece.from > to ? piece.from - (from + to) / 2 : piece.to < from ? piece.to - (from + to) / 2 : 0;
  if (shift !== 0) showRange(from + shift, to + shift);
  select(placeOf(lane, depth, piece));
  if (!state.call) update({ tab: "call" });
}

export function step(timeline: Timeline, direction: Direction): void {
  const { call } = state;
  const { from, to } = timeline.view().visible;
  const piecesOf = (row: RowId, first: number, last: number): Piece[] =>
    timeline.scene.row(row.lane, row.depth)?.piecesWithin(first, last) ?? [];
  if (call && (direction === "left" || direction === "right")) {
    const pieces = piecesOf(call.place, -Infinity, Infinity);
    const piece =
      direction === "left"
        ? pieces.filter((each) => each.from < call.start_ns).at(-1)
        : pieces.find((each) => each.from >= call.end_ns && each.from > call.start_ns);
    if (piece) choose(call.place, piece, timeline);
    return;
  }
  const rows = direction === "up" ? rowsOf(timeline).reverse() : rowsOf(timeline);
  const own = rows.findIndex((row) => row.lane === call?.place.lane && row.depth === call.place.depth);
  for (const row of rows.slice(own + 1)) {
    // In its own lane, only a caller or a callee.
    const piece =
      call?.place.lane === row.lane
        ? longestOf(
            piecesOf(row, call.start_ns, call.end_ns).filter(
              (each) => each.to > call.start_ns && each.from < call.end_ns,
            ),
          )
        : longestOf(piecesOf(row, from, to));
    if (!piece) continue;
    choose(row, piece, timeline);
    return;
  }
}
