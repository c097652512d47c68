// A canvas that fills its box at the screen's resolution, and is painted at most once a frame.

export const FONT = "11.5px system-ui, sans-serif";
export const BOLD_FONT = `600 ${FONT}`;

export class Surface {
  readonly pen: CanvasRenderingContext2D;
  width = 0;
  height = 0;
  private isDue = false;

  constructor(
    readonly canvas: HTMLCanvasElement,
    private readonly paint: () => void,
  ) {
    const pen = canvas.getContext("2d", { alpha: false });
    if (!pen) throw new Error("this browser cannot draw on a canvas");
    this.pen = pen;
    this.measure();
    new ResizeObserver(() => this.paintNow()).observe(canvas);
  }

  repaint(): void {
    if (!this.isDue) requestAnimationFrame(() => this.paintNow());
    this.isDue = true;
  }

  private measure(): void {
    this.width = this.canvas.clientWidth;
    this.height = this.canvas.clientHeight;
    const [width, height] = [Math.round(this.width * devicePixelRatio), Math.round(this.height * devicePixelRatio)];
    if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
  }

  private paintNow(): void {
    this.isDue = false;
    this.measure();
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    Object.assign(this.pen, { font: FONT, textBaseline: "middle", imageSmoothingEnabled: false });
    this.paint();
  }
}

const textWidths = new Map<string, number>();
const MOST_KNOWN_WIDTHS = 20_000;
const LEAST_LETTERS_WITH_END = 8;

export function textWidth(pen: CanvasRenderingContext2D, text: string): number {
  if (textWidths.size > MOST_KNOWN_WIDTHS) textWidths.clear();
  const key = pen.font + text;
  const width = textWidths.get(key) ?? pen.measureText(text).width;
  textWidths.set(key, width);
  return width;
}

// Writes as much as fits, and returns the width that it took.
export function writeWithin(pen: CanvasRenderingContext2D, text: string, x: number, y: number, room: number): number {
  const width = textWidth(pen, text);
  if (width <= room) {
    pen.fillText(text, x, y);
    return width;
  }
  const letters = Math.floor((text.length * (room - 10)) / width);
  // Names often differ only at their end.
  const last = letters >= LEAST_LETTERS_WITH_END ? Math.floor(letters * 0.45) : 0;
  if (letters > 2) pen.fillText(`${text.slice(0, letters - last)}…${text.slice(text.length - last)}`, x, y, room);
  return room;
}
