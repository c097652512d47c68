// Paints what surrounds the lanes: the grid, the axis, titles and headings.
import { state } from "../state";
import { BOLD_FONT, FONT, textWidth, writeWithin } from "../surface";
import { ink } from "../theme";
import { formatCount, formatDuration, formatRoughly, formatTime } from "../units";
import { AXIS_HEIGHT, GUTTER, type Band } from "./layout";
import type { Projection } from "./projection";

type Pen = CanvasRenderingContext2D;

const LEAST_TICK_SPACING = 124;

function ticksOf(view: Projection): { step: number; times: number[] } {
  const least = Math.max(LEAST_TICK_SPACING * view.nanosPerPixel, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const times = [];
  for (let time = Math.floor(view.visible.from / step) * step; time <= view.visible.to; time += step) times.push(time);
  return { step, times };
}

export function paintGrid(pen: Pen, view: Projection): void {
  pen.fillStyle = ink.back;
  pen.fillRect(0, 0, view.right, view.bottom);
  pen.fillStyle = ink.grid;
  for (const time of ticksOf(view).times) pen.fillRect(Math.round(view.x(time)), 0, 1, view.bottom);
}

export function paintAxis(pen: Pen, view: Projection): void {
  pen.fillStyle = ink.panel;
  pen.fillRect(0, 0, view.right, AXIS_HEIGHT);
  const { step, times } = ticksOf(view);
  for (const time of times.filter((each) => view.x(each) >= GUTTER - 0.5)) {
    const x = Math.round(view.x(time));
    pen.fillStyle = ink.line;
    pen.fillRect(x, 6, 1, AXIS_HEIGHT - 6);
    pen.fillStyle = ink.faint;
    const label = formatTime(time, step, view.visible.to);
    if (x + 5 + textWidth(pen, label) < view.right) pen.fillText(label, x + 5, AXIS_HEIGHT / 2 + 1);
  }
  pen.fillStyle = ink.faint;
  pen.fillText(`${formatDuration(view.visible.to - view.visible.from)} shown`, 12, AXIS_HEIGHT / 2 + 1);
  pen.fillStyle = ink.line;
  pen.fillRect(0, AXIS_HEIGHT - 1, view.right, 1);
  if (!state.range) return;
  pen.fillStyle = ink.accent;
  const left = Math.max(view.nearX(state.range.from), GUTTER);
  pen.fillRect(left, AXIS_HEIGHT - 3, Math.max(view.nearX(state.range.to) - left, 0), 3);
}

function paintChevron(pen: Pen, x: number, y: number, isOpen: boolean): void {
  pen.strokeStyle = ink.faint;
  pen.stroke(new Path2D(isOpen ? `M${x - 3.5} ${y - 2}l3.5 3.5l3.5-3.5` : `M${x - 2} ${y - 4}l3.5 3.5l-3.5 3.5`));
}

function paintHeading(pen: Pen, view: Projection, { top, height, title, note, process }: Band): void {
  const y = view.y(top) + height / 2 + 1;
  pen.fillStyle = ink.panel;
  pen.fillRect(0, view.y(top), view.right, height);
  const endingWidth = textWidth(pen, process.ending);
  pen.fillStyle = process.failed ? ink.danger : ink.faint;
  pen.fillText(process.ending, view.right - endingWidth - 10, y);
  pen.font = BOLD_FONT;
  pen.fillStyle = ink.text;
  const x = 32 + writeWithin(pen, title, 24, y, view.right / 3);
  pen.font = FONT;
  pen.fillStyle = ink.faint;
  writeWithin(pen, `${note}     ${process.command}`, x, y, view.right - endingWidth - 40 - x);
}

// A title stays in sight while any of its band is.
function paintTitle(pen: Pen, view: Projection, band: Band): number {
  const bottom = view.y(band.top + band.height);
  const y = Math.min(Math.max(view.y(band.top), AXIS_HEIGHT) + 12.5, bottom - 11);
  const lane = band.strips.at(-1)?.lane;
  pen.fillStyle = ink.faint;
  const noteWidth = textWidth(pen, band.note);
  pen.fillText(band.note, GUTTER - 8 - noteWidth, y);
  const hiddenRows = (lane?.rows ?? 0) - (band.strips.at(-1)?.rows ?? 0);
  if (hiddenRows > 0) pen.fillText(`${formatCount(hiddenRows, "more level")}`, 24, Math.max(bottom - 11, y + 14));
  if (lane?.type === "counter") pen.fillText(`up to ${formatRoughly(lane.greatest ?? 0)}`, 24, y + 13);
  if (lane) pen.fillStyle = ink.text;
  writeWithin(pen, band.title, 24, y, GUTTER - 36 - noteWidth);
  return y;
}

export function paintTitles(pen: Pen, view: Projection): void {
  pen.fillStyle = ink.back;
  pen.fillRect(0, 0, GUTTER, view.bottom);
  pen.fillStyle = ink.line;
  pen.fillRect(GUTTER - 1, 0, 1, view.bottom);
  for (const band of view.bands()) {
    if (band.isHeading) paintHeading(pen, view, band);
    const y = band.isHeading ? view.y(band.top) + band.height / 2 : paintTitle(pen, view, band);
    if (band.fold) paintChevron(pen, 12, y, band.fold.isOpen);
    pen.fillStyle = band.isHeading ? ink.line : ink.grid;
    pen.fillRect(0, view.y(band.top + band.height) - 1, view.right, 1);
  }
}
