// The call tree of the range as a flame graph, with callers on top. A click shows one frame's callees alone.
import type { Frame } from "../answers";
import { shownColour } from "../colours";
import { button, make, type Content } from "../dom";
import { nameOf } from "../names";
import { giveTip } from "../notices";
import { ask, type Asking } from "../server";
import { scope, state, update } from "../state";
import { formatCount, formatDuration, formatEstimate, formatPercent } from "../units";
import { note, whenShown } from "./panel";

const ROW_HEIGHT = 18;
// Shares of the width.
const NARROWEST = 1 / 1200;
const NARROWEST_LABELLED = 1 / 45; // the Tab key stops at these

function box(path: string, depth: number, left: number, width: number, label: string): HTMLButtonElement {
  const element = button("frame", () => update({ flamePath: path }), width > NARROWEST_LABELLED && label);
  Object.assign(element.style, { top: `${depth * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });
  element.dataset.key = `path${path}`;
  element.tabIndex = width > NARROWEST_LABELLED ? 0 : -1;
  return element;
}

function tipOf(frame: Frame, whole: number): Content[] {
  const total = `${formatEstimate(frame.total_ns, frame.total_error_ns)} (${formatPercent(frame.total_ns, whole)})`;
  const calls = `, ${frame.estimated_calls ? "about " : ""}${formatCount(frame.calls, "call")}`;
  const rest = `self ${formatEstimate(frame.self_ns, frame.self_error_ns)}${frame.calls > 0 ? calls : ""}`;
  return [make("b", "", nameOf(frame.name).label), make("span", "", `${total}, ${rest}`)];
}

async function graph(asking: Asking): Promise<Content[]> {
  const { frames, total_ns: whole } = await ask("tree", { ...scope(), path: state.flamePath }, asking);
  if (frames.length === 0) return [note("There are no calls here.")];
  const area = make("div", "flames", box("", 0, 0, 1, state.flamePath ? "all" : `all  ${formatDuration(whole)}`));
  // By depth: the names that lead to the frame, and where the next frame starts.
  const path: number[] = [];
  const lefts = [0];
  let rows = 1;
  for (const frame of frames) {
    const { depth, name } = frame;
    const left = lefts[depth] ?? 0;
    const width = Math.min(frame.total_ns / Math.max(whole, 1), 1 - left);
    path.splice(depth, Infinity, name);
    lefts.splice(depth, Infinity, left + width, left);
    if (width < NARROWEST) continue;
    const element = box(
      path.join(","),
      depth + 1,
      left,
      width,
      `${nameOf(name).label}  ${formatEstimate(frame.total_ns, frame.total_error_ns)}`,
    );
    Object.assign(element.style, { background: shownColour(name).css, color: shownColour(name).label });
    giveTip(element, () => tipOf(frame, whole));
    area.append(element);
    rows = Math.max(rows, depth + 2);
  }
  area.style.height = `${rows * ROW_HEIGHT}px`;
  return [area];
}

export function setUpFlameGraph(): void {
  whenShown("flame", ["range", "thread", "flamePath", "matches"], graph);
}
