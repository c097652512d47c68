// The strip over the timeline: how many calls began when, in the whole run, and which part is shown.
import { followDrag, part } from "./dom";
import { showRange, visibleRange, wholeRun } from "./navigation";
import { state, watch } from "./state";
import { Surface } from "./surface";
import { ink } from "./theme";
import { GUTTER } from "./timeline/layout";
import { formatDuration, formatRoughly } from "./units";

const LEAST_DRAG = 3;

export class Overview {
  private readonly surface = new Surface(part("overview", HTMLCanvasElement), () => this.paint());

  constructor() {
    watch(["trace", "visible", "range", "call", "theme", "systemIsDark"], () => this.surface.repaint());
    this.surface.canvas.addEventListener("pointerdown", (event) => this.press(event));
  }

  private nanosPerPixel(): number {
    return wholeRun().to / (this.surface.width - GUTTER);
  }

  private x(time: number): number {
    return GUTTER + time / this.nanosPerPixel();
  }

  // Dragging the shown part moves it, and dragging elsewhere chooses another. A click goes there.
  private press(press: PointerEvent): void {
    const { from, to } = visibleRange();
    const pressed = (press.offsetX - GUTTER) * this.nanosPerPixel();
    const isOnShown = state.visible !== null && press.offsetX > this.x(from) - 5 && press.offsetX < this.x(to) + 5;
    followDrag(press, (event) => {
      const way = (event.clientX - press.clientX) * this.nanosPerPixel();
      if (isOnShown) showRange(from + way, to + way);
      else if (Math.abs(way) < LEAST_DRAG * this.nanosPerPixel())
        showRange(pressed - (to - from) / 2, pressed + (to - from) / 2);
      else showRange(Math.max(pressed + Math.min(way, 0), 0), pressed + Math.max(way, 0));
    });
  }

  private paintActivity(): void {
    const { pen, height } = this.surface;
    const { calls, step_ns } = state.trace.activity;
    const most = Math.max(...calls, Number.MIN_VALUE);
    pen.beginPath();
    pen.moveTo(GUTTER, height);
    calls.forEach((count, column) => {
      const y = height - 1 - Math.sqrt(count / most) * (height - 7);
      pen.lineTo(this.x(column * step_ns), y);
      pen.lineTo(this.x(Math.min((column + 1) * step_ns, state.trace.duration_ns)), y);
    });
    pen.lineTo(this.x(state.trace.duration_ns), height);
    Object.assign(pen, { fillStyle: ink.accent, globalAlpha: 0.3 });
    pen.fill();
    pen.globalAlpha = 1;
  }

  private paintRange(from: number, to: number, colour: string, thickness: number): void {
    const { pen, height } = this.surface;
    pen.fillStyle = colour;
    pen.fillRect(this.x(from), height - thickness, Math.max(this.x(to) - this.x(from), 2), thickness);
  }

  private paint(): void {
    const { pen, width, height } = this.surface;
    const { trace, range, call } = state;
    pen.fillStyle = ink.back;
    pen.fillRect(0, 0, width, height);
    this.paintActivity();
    for (const gap of trace.gaps)
      this.paintRange(gap.from_ns, gap.to_ns, gap.what === "overwritten" ? ink.faint : ink.danger, 3);
    for (const { failed, end_ns } of trace.processes)
      if (failed && end_ns !== null) this.paintRange(end_ns, end_ns, ink.danger, height);
    if (state.visible) {
      const { from, to } = visibleRange();
      const [left, right] = [this.x(from), Math.max(this.x(to), this.x(from) + 2)];
      Object.assign(pen, { fillStyle: ink.panel, globalAlpha: 0.6 });
      pen.fillRect(GUTTER, 0, left - GUTTER, height);
      pen.fillRect(right, 0, width - right, height);
      Object.assign(pen, { strokeStyle: ink.accent, globalAlpha: 1, lineWidth: 1.5 });
      pen.strokeRect(left, 1, right - left, height - 2);
    }
    if (range) this.paintRange(range.from, range.to, ink.accent, 3);
    if (call) this.paintRange(call.start_ns, call.end_ns, ink.text, 2);
    pen.fillStyle = ink.line;
    pen.fillRect(GUTTER - 1, 0, 1, height);
    pen.fillStyle = ink.text;
    pen.fillText(`${formatDuration(trace.duration_ns)} in all`, 12, height / 2 - 7);
    pen.fillStyle = ink.faint;
    pen.fillText(`${formatRoughly(trace.timed_calls)} timed calls`, 12, height / 2 + 8);
  }
}
