// The timeline: lays out the lanes, keeps them loaded and paints them.
import type { Call } from "../answers";
import { part } from "../dom";
import { visibleRange } from "../navigation";
import { state, update, watch } from "../state";
import { Surface } from "../surface";
import { clamp } from "../units";
import { AXIS_HEIGHT, Layout, withToggled } from "./layout";
import { paintAxis, paintGrid, paintTitles } from "./paint_frame";
import { paintLanes } from "./paint_lanes";
import { paintArrows, paintOverlays } from "./paint_overlays";
import { Projection } from "./projection";
import { Scene } from "./scene";

const ROOM_AROUND_A_CALL = 40;

export class Timeline {
  readonly canvas = part("timeline", HTMLCanvasElement);
  readonly scene = new Scene(() => this.surface.repaint());
  private readonly surface = new Surface(this.canvas, () => this.paint());
  // The browser's own scroll bar, on a box that is as high as the lanes.
  private readonly scrollBar = part("scroll-bar", HTMLElement);
  private layout = new Layout(state.trace, state.toggled);

  constructor() {
    watch(["trace", "toggled"], () => {
      this.layout = new Layout(state.trace, state.toggled);
      part("scroll-extent", HTMLElement).style.height = `${this.layout.height + AXIS_HEIGHT}px`;
    });
    watch(["revealed"], () => this.scrollToCall(state.revealed));
    watch(["trace", "toggled", "visible", "scroll", "call", "range", "matches", "theme", "systemIsDark"], () => {
      this.canvas.ariaBusy = "true";
      this.surface.repaint();
    });
    this.scrollBar.addEventListener("scroll", () => {
      if (Math.abs(this.scrollBar.scrollTop - this.view().scroll) >= 1) this.scrollTo(this.scrollBar.scrollTop);
    });
  }

  view(): Projection {
    const { width, height } = this.surface;
    return new Projection(this.layout, visibleRange(), this.limited(state.scroll), width, height);
  }

  scrollTo(scroll: number): void {
    update({ scroll: this.limited(scroll) });
  }

  toggle(key: string): void {
    update({ toggled: withToggled(state.toggled, key) });
  }

  private limited(scroll: number): number {
    return Math.round(clamp(scroll, 0, this.layout.height + AXIS_HEIGHT - this.surface.height));
  }

  private scrollToCall(call: Call | null): void {
    if (!call) return;
    const { lane, depth } = call.place;
    // Its process, its group, and then its lane.
    for (let step = 0; step < 3; step++) {
      const fold = this.layout.foldOver(lane, depth);
      if (fold) this.toggle(fold);
    }
    const middle = this.layout.middleOf(lane, depth);
    const { scroll, height } = this.view();
    if (middle === undefined || (middle > scroll + 4 && middle < scroll + height - 4)) return;
    this.scrollTo(clamp(scroll, middle + ROOM_AROUND_A_CALL - height, middle - ROOM_AROUND_A_CALL));
  }

  private paint(): void {
    const [{ pen }, view, { trace }] = [this.surface, this.view(), state];
    this.scene.keepUpWith(view, `${trace.generation} ${trace.indexed}`, trace.indexed === 1);
    paintGrid(pen, view);
    paintLanes(pen, view, this.scene);
    paintOverlays(pen, view, this.scene);
    paintTitles(pen, view);
    paintArrows(pen, view, this.scene);
    paintAxis(pen, view);
    this.scrollBar.scrollTop = view.scroll;
    part("crowded", HTMLElement).hidden = !this.scene.isCrowded;
    this.canvas.ariaBusy = String(!this.scene.isSettled || trace.indexed < 1);
    // For the benchmark.
    if (this.scene.hasRows && performance.getEntriesByName("first picture").length === 0)
      performance.mark("first picture");
    performance.clearMarks("picture");
    if (!this.scene.isAsking) performance.mark("picture");
  }
}
