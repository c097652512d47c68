// The wheel, dragging, clicks and tips on the timeline.
import type { Place } from "../answers";
import { followDrag, make, type Content } from "../dom";
import { nameOf } from "../names";
import { clearSelection, pan, select, showRange, zoom, zoomTo } from "../navigation";
import { hideTip, showTip } from "../notices";
import { state, update } from "../state";
import { formatDuration, formatTime, formatValue } from "../units";
import { AXIS_HEIGHT, GUTTER } from "./layout";
import { gapsOf } from "./paint_overlays";
import type { Piece } from "./row";
import type { Timeline } from "./timeline";

const LEAST_DRAG = 4;
const ZOOM_PER_PIXEL = 0.004;
const PIXELS_PER_LINE = 32;

export function placeOf(lane: string, depth: number, piece: Piece): Place {
  return { lane, depth, time: Math.floor((piece.from + piece.to) / 2), name: piece.name };
}

export class Pointer {
  // Where it is over the lanes, as a share of the visible range.
  pivot: number | undefined;

  constructor(private readonly timeline: Timeline) {
    const { canvas } = timeline;
    canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.press(event));
    canvas.addEventListener("pointermove", (event) => this.hover(event));
    canvas.addEventListener("pointerleave", () => {
      this.pivot = undefined;
      hideTip();
    });
    canvas.addEventListener("dblclick", (event) => {
      const piece = this.callAt(event)?.piece;
      if (piece && piece.to > piece.from) zoomTo(piece.from, piece.to);
    });
  }

  private callAt({ offsetX, offsetY }: MouseEvent): { place: Place; piece: Piece } | undefined {
    const view = this.timeline.view();
    const { strip, depth } = view.spotAt(offsetY);
    if (!strip || offsetX < GUTTER) return undefined;
    const piece = this.timeline.scene.row(strip.lane.id, depth)?.pieceAt(view.timeAt(offsetX), view.nanosPerPixel);
    return piece && { place: placeOf(strip.lane.id, depth, piece), piece };
  }

  private turnWheel(event: WheelEvent): void {
    event.preventDefault();
    hideTip();
    const view = this.timeline.view();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
    const [across, down] = [event.deltaX * unit, event.deltaY * unit];
    const width = view.right - GUTTER;
    if (event.shiftKey || event.offsetX < GUTTER) this.timeline.scrollTo(view.scroll + (down || across));
    else if (Math.abs(across) > Math.abs(down)) pan(across / width);
    else zoom(Math.exp(-down * ZOOM_PER_PIXEL), (event.offsetX - GUTTER) / width);
  }

  private press(press: PointerEvent): void {
    if (press.button !== 0) return;
    const view = this.timeline.view();
    const marksRange = press.offsetX >= GUTTER && (press.shiftKey || press.offsetY < AXIS_HEIGHT);
    let isDrag = false;
    const move = (event: PointerEvent): void => {
      const [across, down] = [event.clientX - press.clientX, event.clientY - press.clientY];
      isDrag ||= Math.hypot(across, down) >= LEAST_DRAG;
      if (!isDrag) return;
      if (marksRange) {
        const times = [0, across].map((way) => Math.round(Math.max(view.timeAt(press.offsetX + way), 0)));
        update({ range: { from: Math.min(...times), to: Math.max(...times) + 1 } });
        return;
      }
      showRange(view.timeAt(GUTTER - across), view.timeAt(view.right - across));
      this.timeline.scrollTo(view.scroll - down);
    };
    followDrag(press, move, () => {
      if (marksRange && !isDrag) update({ range: null });
      else if (!isDrag) this.click(press);
      else if (marksRange && state.tab === "call") update({ tab: "statistics" });
    });
  }

  private click(event: MouseEvent): void {
    const { band } = this.timeline.view().spotAt(event.offsetY);
    const place = this.callAt(event)?.place;
    if (place) {
      select(place);
      update({ tab: "call" });
    } else if (band?.fold && (event.offsetX < GUTTER || band.strips.length === 0)) {
      this.timeline.toggle(band.fold.key);
    } else {
      clearSelection();
    }
  }

  private hover(event: PointerEvent): void {
    const width = this.timeline.view().right - GUTTER;
    this.pivot = event.offsetX < GUTTER ? undefined : (event.offsetX - GUTTER) / width;
    showTip(event, ...(event.buttons === 0 ? this.tipAt(event) : []));
  }

  private tipAt(event: MouseEvent): Content[] {
    const view = this.timeline.view();
    const { band, strip } = view.spotAt(event.offsetY);
    if (!band) return [];
    if (band.isHeading) return [make("b", "", band.process.command), make("span", "", band.process.ending)];
    if (event.offsetX < GUTTER) return [make("b", "", band.title), make("span", "", band.note)];
    const time = view.timeAt(event.offsetX);
    const slack = 3 * view.nanosPerPixel;
    const gap = gapsOf(band).find((each) => time > each.from_ns - slack && time < each.to_ns + slack);
    const value = strip && this.timeline.scene.row(strip.lane.id, 0)?.valueAt(time);
    if (value !== undefined) return [make("b", "", band.title), make("span", "", formatValue(value))];
    const piece = this.callAt(event)?.piece;
    if (!piece) return gap ? [make("b", "", gap.what)] : [];
    const duration = `${piece.isPart ? "at least " : ""}${formatDuration(piece.to - piece.from)}`;
    const note = strip?.lane.type === "marks" ? formatTime(piece.from) : duration;
    return [make("b", "", nameOf(piece.name).label), make("span", "", note)];
  }
}
