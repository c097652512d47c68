// Keeps what is on the screen loaded, with a margin. One request is under way at a time, and until it is
// answered the last answer is drawn, moved and stretched.
import type { Arrow } from "../answers";
import { showMessage } from "../notices";
import { LatestWork, ask, messageOf } from "../server";
import { rowsWithin } from "./layout";
import type { Projection } from "./projection";
import { Row } from "./row";

const MARGIN = 0.1; // of the visible range, on each side
const MARGIN_PIXELS = 60;
const MOST_ROWS = 1024;
// The view has come to rest after this, and is worth the slower requests.
const RESTING_MS = 120;

interface Request {
  from: number;
  to: number;
  step: number;
  depths: Map<string, [number, number]>;
  version: string;
}

function requestFor(view: Projection, version: string, hasMargin: boolean): Request {
  const { from, to } = view.visible;
  const [margin, marginPixels] = hasMargin ? [(to - from) * MARGIN, MARGIN_PIXELS] : [0, 0];
  const [top, bottom] = [view.scroll - marginPixels, view.scroll + view.height + marginPixels];
  const depths = new Map<string, [number, number]>();
  let rows = 0;
  for (const strip of view.layout.bandsWithin(top, bottom).flatMap((band) => band.strips)) {
    const within = rowsWithin(strip, top, bottom);
    if (within && (rows += within[1] - within[0] + 1) <= MOST_ROWS) depths.set(strip.lane.id, within);
  }
  const step = 2 ** Math.max(0, Math.floor(Math.log2(view.nanosPerPixel)));
  return { from: Math.floor(from - margin), to: Math.ceil(to + margin), step, depths, version };
}

function covers(loaded: Request, wanted: Request): boolean {
  if (loaded.version !== wanted.version || loaded.step !== wanted.step) return false;
  if (loaded.from > wanted.from || loaded.to < wanted.to) return false;
  return [...wanted.depths].every(([lane, [first, last]]) => {
    const depths = loaded.depths.get(lane);
    return depths !== undefined && depths[0] <= first && depths[1] >= last;
  });
}

function parametersOf({ from, to, step, depths }: Request): { from: number; to: number; step: number; rows: string } {
  return { from, to, step, rows: [...depths].map(([lane, [first, last]]) => `${lane}:${first}-${last}`).join(",") };
}

export class Scene {
  pending: [number, number][] = [];
  arrows: Arrow[] = [];
  isCrowded = false;
  // Whether what is loaded is all that will be.
  isSettled = false;
  isAsking = false;
  private rows = new Map<string, Row>();
  private loaded?: Request;
  private readonly refining = new LatestWork(showMessage);

  constructor(private readonly onChange: () => void) {}

  get hasRows(): boolean {
    return this.rows.size > 0;
  }

  row(lane: string, depth: number): Row | undefined {
    return this.rows.get(`${lane}:${depth}`);
  }

  // `version` changes when the server has more to tell.
  keepUpWith(view: Projection, version: string, isIndexed: boolean): void {
    if (this.isAsking || (this.loaded && covers(this.loaded, requestFor(view, version, false)))) return;
    const request = (this.loaded = requestFor(view, version, true));
    this.refining.cancel();
    this.isAsking = true;
    this.isSettled = false;
    this.load(request)
      .then((isExact) => this.refining.start((signal) => this.refine(request, !isExact && isIndexed, signal)))
      .catch((error: unknown) => showMessage(messageOf(error)))
      .finally(() => {
        this.isAsking = false;
        this.onChange();
      });
  }

  private async load(request: Request, exact?: 1, signal?: AbortSignal): Promise<boolean> {
    const answer = await ask("viewport", { ...parametersOf(request), exact }, { signal });
    this.rows = new Map(answer.rows.map((row) => [`${row.lane}:${row.depth}`, new Row(row)]));
    this.pending = answer.pending;
    return answer.exact;
  }

  private async refine(request: Request, isCoarse: boolean, signal: AbortSignal): Promise<void> {
    await new Promise((resolve) => setTimeout(resolve, RESTING_MS));
    const { crowded, arrows } = await ask("arrows", parametersOf(request), { signal });
    Object.assign(this, { arrows, isCrowded: crowded });
    this.onChange();
    if (isCoarse) await this.load(request, 1, signal);
    this.isSettled = true;
    this.onChange();
  }
}
