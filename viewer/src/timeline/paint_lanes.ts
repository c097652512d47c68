// Paints calls, marks and counters.
import { isFaded, shownColour } from "../colours";
import { nameOf } from "../names";
import { state } from "../state";
import { textWidth, writeWithin } from "../surface";
import { ink } from "../theme";
import { formatDuration } from "../units";
import { GUTTER, rowsWithin, type Strip } from "./layout";
import type { Projection } from "./projection";
import type { Row } from "./row";
import type { Scene } from "./scene";

type Pen = CanvasRenderingContext2D;

const NARROWEST_LABELLED = 28;
const NARROWEST_WITH_EDGE = 4;
// Opacities, of 255: of a call that is far shorter than a pixel, and of the last pixel of a wide one.
const FAINTEST = 175;
const EDGE = 50;

interface ShownRow {
  row: Row;
  top: number;
  height: number;
}

// Kept from frame to frame: made anew, they would be most of the tab's memory until they are collected.
const lineCanvas = document.createElement("canvas");
let image = new ImageData(1, 1);
let claims = new Float64Array(1);

// Each pixel gets the longest call that touches it. While there is a search, matches come first.
function traceLine(pixels: Uint32Array, row: Row, view: Projection, pixelOf: (name: number) => number): void {
  const scale = pixels.length / (view.visible.to - view.visible.from);
  pixels.fill(0);
  claims.fill(-Infinity);
  row.lengths.forEach((length, index) => {
    const left = ((row.starts[index] ?? 0) - view.visible.from) * scale;
    const width = length * scale;
    if (left + width < 0 || left >= pixels.length) return;
    const name = row.names[index] ?? 0;
    const claim = isFaded(name) ? -1 / (1 + length) : length;
    const opacity = width >= 1 || state.matches ? 255 : FAINTEST + (255 - FAINTEST) * Math.sqrt(width);
    const pixel = pixelOf(name);
    const first = Math.max(Math.floor(left), 0);
    const end = Math.max(Math.floor(left + width), first + 1);
    const edge = width >= NARROWEST_WITH_EDGE ? end - 1 : -1;
    for (let x = first; x < Math.min(end, pixels.length); x++) {
      if (claim <= (claims[x] ?? 0)) continue;
      claims[x] = claim;
      pixels[x] = pixel | ((x === edge ? EDGE : opacity) << 24);
    }
  });
}

// Thousands of rectangles a row would be slow, so a row is one line of pixels, stretched to its height.
function paintCalls(pen: Pen, view: Projection, rows: ShownRow[]): void {
  const width = Math.round((view.right - GUTTER) * devicePixelRatio);
  if (rows.length === 0 || width <= 0) return;
  if (image.width !== width || image.height < rows.length) {
    image = new ImageData(width, rows.length);
    claims = new Float64Array(width);
    Object.assign(lineCanvas, { width, height: rows.length });
  }
  const known: number[] = [];
  const pixelOf = (name: number): number => (known[name] ??= shownColour(name).pixel);
  rows.forEach(({ row }, line) =>
    traceLine(new Uint32Array(image.data.buffer, 4 * width * line, width), row, view, pixelOf),
  );
  lineCanvas.getContext("2d")?.putImageData(image, 0, 0);
  rows.forEach(({ top, height }, line) => {
    pen.drawImage(lineCanvas, 0, line, width, 1, GUTTER, top, view.right - GUTTER, height - 1);
  });
}

function paintLabels(pen: Pen, view: Projection, { row, top, height }: ShownRow): void {
  row.lengths.forEach((length, index) => {
    if (length < NARROWEST_LABELLED * view.nanosPerPixel) return;
    const piece = row.piece(index);
    const left = Math.max(view.x(piece.from), GUTTER) + 4;
    const room = Math.min(view.x(piece.to), view.right) - 4 - left;
    if (room < NARROWEST_LABELLED / 2) return;
    pen.fillStyle = shownColour(piece.name).label;
    const used = writeWithin(pen, nameOf(piece.name).label, left, top + height / 2, room) + 7;
    const duration = formatDuration(length);
    if (piece.isPart || used + textWidth(pen, duration) > room) return;
    pen.globalAlpha = 0.62;
    pen.fillText(duration, left + used, top + height / 2);
    pen.globalAlpha = 1;
  });
}

function paintMarks(pen: Pen, view: Projection, { row, top, height }: ShownRow): void {
  let previous = -Infinity;
  row.starts.forEach((time, index) => {
    const [x, name] = [view.x(time), row.names[index] ?? 0];
    if (x < GUTTER - 5 || x > view.right + 5 || (x - previous < 3 && (state.matches === null || isFaded(name)))) return;
    previous = x;
    pen.fillStyle = shownColour(name).css;
    pen.strokeStyle = ink.faint;
    const arrowhead = new Path2D(`M${x - 4} ${top + 2}h8l-4 ${height - 4}z`);
    pen.fill(arrowhead);
    pen.stroke(arrowhead);
    const room = Math.min(view.x(row.starts[index + 1] ?? Infinity), view.right) - x - 14;
    pen.fillStyle = ink.faint;
    if (room > NARROWEST_LABELLED) writeWithin(pen, nameOf(name).label, x + 7, top + height / 2, room);
  });
}

function paintCounter(pen: Pen, view: Projection, strip: Strip, { row, top, height }: ShownRow, end: number): void {
  const { least = 0, greatest = 0 } = strip.lane;
  const y = (value: number): number => top + height - 1 - ((value - least) / (greatest - least || 1)) * (height - 2);
  const line = new Path2D();
  row.values.forEach((value, index) => {
    line.lineTo(view.nearX(row.starts[index] ?? 0), y(value));
    line.lineTo(view.nearX(row.starts[index + 1] ?? Math.max(end, row.starts[index] ?? 0)), y(value));
  });
  pen.strokeStyle = ink.accent;
  pen.stroke(line);
  if (row.values.length === 0) return;
  line.lineTo(view.nearX(Math.max(end, row.starts.at(-1) ?? 0)), y(0));
  line.lineTo(view.nearX(row.starts[0] ?? 0), y(0));
  pen.fillStyle = ink.wash;
  pen.fill(line);
}

export function paintLanes(pen: Pen, view: Projection, scene: Scene): void {
  const calls: ShownRow[] = [];
  for (const { strips, process } of view.bands()) {
    for (const strip of strips) {
      const [first, last] = rowsWithin(strip, view.scroll, view.scroll + view.height) ?? [0, -1];
      for (let depth = first; depth <= last; depth++) {
        const row = scene.row(strip.lane.id, depth);
        if (!row) continue;
        const shown = { row, top: view.y(strip.top + depth * strip.rowHeight), height: strip.rowHeight };
        if (strip.lane.type === "marks") paintMarks(pen, view, shown);
        else if (strip.lane.type !== "counter") calls.push(shown);
        else paintCounter(pen, view, strip, shown, process.end_ns ?? state.trace.duration_ns);
      }
    }
  }
  paintCalls(pen, view, calls);
  for (const shown of calls) if (shown.height > 12) paintLabels(pen, view, shown);
}
