// Paints what lies over the lanes: what is missing, how processes ended, arrows, and what is selected.
import type { Arrow, Gap } from "../answers";
import { state } from "../state";
import { writeWithin } from "../surface";
import { ink } from "../theme";
import { GUTTER, type Band } from "./layout";
import type { Projection } from "./projection";
import type { Scene } from "./scene";

type Pen = CanvasRenderingContext2D;

const HATCH_SPACING = 8;
// Beyond this they would hide the calls, and are drawn faintly.
const FEW_ARROWS = 40;

export function gapsOf(band: Band): Gap[] {
  return state.trace.gaps.filter((gap) =>
    gap.lane === null
      ? band.strips.length > 0 && (gap.process ?? band.process.id) === band.process.id
      : band.strips.some((strip) => strip.lane.id === gap.lane),
  );
}

function hatch(pen: Pen, left: number, right: number, top: number, bottom: number, colour: string): void {
  pen.save();
  pen.beginPath();
  pen.rect(left, top, Math.max(right - left, 2), bottom - top);
  pen.clip();
  pen.beginPath();
  for (let x = left - (bottom - top); x < right + 2; x += HATCH_SPACING) {
    pen.moveTo(x, bottom);
    pen.lineTo(x + bottom - top, top);
  }
  Object.assign(pen, { strokeStyle: colour, globalAlpha: 0.35 });
  pen.stroke();
  pen.restore();
}

function paintLosses(pen: Pen, view: Projection, band: Band): void {
  const [top, bottom] = [Math.max(view.y(band.top), 0), Math.min(view.y(band.top + band.height), view.bottom)];
  for (const gap of gapsOf(band)) {
    const [left, right] = [view.nearX(gap.from_ns), view.nearX(gap.to_ns)];
    pen.fillStyle = gap.what === "overwritten" ? ink.faint : ink.danger;
    hatch(pen, left, right, top, bottom, pen.fillStyle);
    pen.fillRect(right, top, 1, bottom - top);
    writeWithin(pen, gap.what, Math.max(left, GUTTER) + 6, bottom - 11, right - left - 12);
  }
  const { end_ns, failed } = band.process;
  if (end_ns === null) return;
  pen.fillStyle = failed ? ink.danger : ink.faint;
  pen.fillRect(view.nearX(end_ns), top, failed ? 2 : 1, bottom - top);
}

function isSelected({ from, to }: Arrow): boolean {
  const { call } = state;
  return [from, to].some(
    (end) => call !== null && end.lane === call.place.lane && end.time >= call.start_ns && end.time <= call.end_ns,
  );
}

function paintArrow(pen: Pen, view: Projection, { from, to }: Arrow, hasEnds: boolean): void {
  const [start, end] = [from, to].map((point) => view.layout.middleOf(point.lane, point.depth));
  if (start === undefined || end === undefined) return;
  const [x0, y0, x1, y1] = [view.x(from.time), view.y(start), view.x(to.time), view.y(end)];
  const bend = Math.min(Math.max((x1 - x0) / 2, hasEnds ? 14 : 0), 400);
  pen.stroke(new Path2D(`M${x0} ${y0}C${x0 + bend} ${y0} ${x1 - bend} ${y1} ${x1} ${y1}`));
  if (hasEnds) pen.fill(new Path2D(`M${x1} ${y1}l-6-3.5v7zM${x0 - 2} ${y0}a2 2 0 1 0 4 0a2 2 0 1 0-4 0`));
}

function paintSelection(pen: Pen, view: Projection): void {
  const { call, range } = state;
  if (range) {
    const [left, right] = [view.nearX(range.from), view.nearX(range.to)];
    pen.fillStyle = ink.wash;
    pen.fillRect(left, 0, right - left, view.bottom);
    pen.fillStyle = ink.accent;
    for (const x of [left, right]) pen.fillRect(Math.round(x), 0, 1, view.bottom);
  }
  const strip = call && view.layout.strips.get(call.place.lane);
  if (!call || !strip || call.place.depth >= strip.rows) return;
  const [left, right] = [view.nearX(call.start_ns), view.nearX(call.end_ns)];
  const spread = Math.max(0, (call.instant ? 12 : 4) - (right - left)) / 2;
  Object.assign(pen, { strokeStyle: ink.text, lineWidth: 2 });
  const top = view.y(strip.top + call.place.depth * strip.rowHeight);
  pen.strokeRect(left - spread, top, right - left + 2 * spread, strip.rowHeight - 1);
  pen.lineWidth = 1;
}

export function paintOverlays(pen: Pen, view: Projection, scene: Scene): void {
  for (const [from, to] of scene.pending) {
    const [left, right] = [view.nearX(from), view.nearX(to)];
    hatch(pen, left, right, 0, view.bottom, ink.line);
    pen.fillStyle = ink.faint;
    const text = `Indexing the trace: ${Math.floor(100 * state.trace.indexed)}%`;
    if (state.trace.indexed < 1) writeWithin(pen, text, left + 24, view.bottom / 2, right - left - 48);
  }
  for (const band of view.bands()) paintLosses(pen, view, band);
  paintSelection(pen, view);
}

export function paintArrows(pen: Pen, view: Projection, scene: Scene): void {
  pen.save();
  pen.clip(new Path2D(`M${GUTTER} 0H${view.right}V${view.bottom}H${GUTTER}z`));
  pen.strokeStyle = pen.fillStyle = ink.text;
  for (const arrow of scene.arrows) {
    const isFew = scene.arrows.length <= FEW_ARROWS;
    pen.globalAlpha = isSelected(arrow) ? 0.95 : isFew ? 0.55 : 0.1;
    paintArrow(pen, view, arrow, isFew || isSelected(arrow));
  }
  pen.restore();
}
