// Between times and rows, and the pixels of the timeline's canvas.
import type { TimeRange } from "../state";
import { AXIS_HEIGHT, GUTTER, type Band, type Layout, type Strip } from "./layout";

export interface Spot {
  band?: Band;
  strip?: Strip;
  depth: number;
}

export class Projection {
  readonly nanosPerPixel: number;
  readonly height: number; // below the axis

  constructor(
    readonly layout: Layout,
    readonly visible: TimeRange,
    readonly scroll: number,
    readonly right: number,
    readonly bottom: number,
  ) {
    this.nanosPerPixel = (visible.to - visible.from) / Math.max(right - GUTTER, 1);
    this.height = bottom - AXIS_HEIGHT;
  }

  x(time: number): number {
    return GUTTER + (time - this.visible.from) / this.nanosPerPixel;
  }

  // Canvases lose precision far outside themselves.
  nearX(time: number): number {
    return Math.max(GUTTER - 4, Math.min(this.x(time), this.right + 4));
  }

  y(height: number): number {
    return AXIS_HEIGHT + height - this.scroll;
  }

  timeAt(x: number): number {
    return this.visible.from + (x - GUTTER) * this.nanosPerPixel;
  }

  bands(): Band[] {
    return this.layout.bandsWithin(this.scroll, this.scroll + this.height);
  }

  spotAt(y: number): Spot {
    const height = y - AXIS_HEIGHT + this.scroll;
    const [band] = y < AXIS_HEIGHT ? [] : this.layout.bandsWithin(height, height + 0.01);
    const strip = band?.strips.find((each) => height >= each.top && height < each.top + each.rows * each.rowHeight);
    return { band, strip, depth: strip ? Math.floor((height - strip.top) / strip.rowHeight) : 0 };
  }
}
