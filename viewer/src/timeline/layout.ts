// Where each lane lies, from the top of the scrolled timeline.
import type { Lane, Process, Trace } from "../answers";
import { formatCount } from "../units";

export const GUTTER = 168;
export const AXIS_HEIGHT = 24;
const HEADING_HEIGHT = 24;
const ROW_HEIGHT = 17;
const HEIGHTS: Partial<Record<Lane["type"], number>> = { "off-cpu": 6, marks: 13, counter: 30 };
const PADDING = 3;
// Deep lanes are cut short until unfolded, so that their neighbours can be seen.
const USUAL_ROWS = 8;
const ROWS_OF_A_SOLE_LANE = 48;
// The groups of a process's lanes, in their order.
const NOUNS = new Map<Lane["type"], string>([
  ["thread", "thread"],
  ["samples", "sample lane"],
  ["queue", "queue"],
  ["ranges", "range lane"],
  ["fiber", "fiber"],
  ["counter", "counter"],
]);
// A larger group gets a heading that folds it, so that the next can be reached.
const FEW_LANES = 8;

// The shown rows of one lane.
export interface Strip {
  lane: Lane;
  top: number;
  rowHeight: number;
  rows: number;
}

// A heading, or what stands beside one title: a thread's calls, its marks and its time off the CPU.
export interface Band {
  top: number;
  height: number;
  process: Process;
  title: string;
  note: string;
  strips: Strip[];
  isHeading: boolean;
  fold?: { key: string; isOpen: boolean };
}

export class Layout {
  readonly bands: Band[] = [];
  readonly strips = new Map<string, Strip>();
  height = 0;
  private readonly besides: Map<string | null | undefined, Lane[]>;
  private readonly usualRows: number;
  private readonly hasSeveralHosts: boolean;

  constructor(
    private readonly trace: Trace,
    private readonly toggled: string[],
  ) {
    this.besides = groupBy(trace.lanes.filter(isAttached), (lane) => lane.beside);
    const deepLanes = trace.lanes.filter((lane) => lane.rows > USUAL_ROWS && !isSpare(lane)).length;
    this.usualRows = Math.max(USUAL_ROWS, Math.floor(ROWS_OF_A_SOLE_LANE / Math.max(deepLanes, 1) ** 1.5));
    this.hasSeveralHosts = new Set(trace.processes.map(({ host }) => host)).size > 1;
    const byProcess = groupBy(trace.lanes, (lane) => lane.process);
    for (const process of trace.processes) this.addProcess(process, byProcess.get(process.id) ?? []);
  }

  bandsWithin(top: number, bottom: number): Band[] {
    return this.bands.filter((band) => band.top + band.height > top && band.top < bottom);
  }

  // The middle of a row, or of the last one shown if it is cut off.
  middleOf(lane: string, depth: number): number | undefined {
    const strip = this.strips.get(lane);
    return strip && strip.top + (Math.min(depth, strip.rows - 1) + 0.5) * strip.rowHeight;
  }

  // The key of a fold that hides this row.
  foldOver(id: string, depth: number): string | undefined {
    const strip = this.strips.get(id);
    if (strip) return depth >= strip.rows ? id : undefined;
    const lane = this.trace.lanes.find((each) => each.id === id);
    if (!lane) return undefined;
    if (this.toggled.includes(`p${lane.process}`)) return `p${lane.process}`;
    return isAttached(lane) ? this.foldOver(lane.beside ?? "", 0) : `${lane.type}${lane.process}`;
  }

  private fold(key: string, isUsuallyOpen: boolean): { key: string; isOpen: boolean } {
    return { key, isOpen: isUsuallyOpen !== this.toggled.includes(key) };
  }

  private addHeading(process: Process, title: string, note: string, fold: Band["fold"], isHeading: boolean): void {
    this.bands.push({ top: this.height, height: HEADING_HEIGHT, process, title, note, strips: [], isHeading, fold });
    this.height += HEADING_HEIGHT;
  }

  private addProcess(process: Process, lanes: Lane[]): void {
    const fold = this.fold(`p${process.id}`, true);
    const rank = process.rank === null ? "" : `rank ${process.rank}  `;
    this.addHeading(
      process,
      rank + process.program,
      `${process.pid}${this.hasSeveralHosts ? ` on ${process.host}` : ""}`,
      fold,
      true,
    );
    if (!fold.isOpen) return;
    for (const [type, noun] of NOUNS) {
      const group = lanes.filter((lane) => lane.type === type).sort((a, b) => (a.tid ?? 0) - (b.tid ?? 0));
      const hasSpares = group.some(isSpare);
      if (group.length > (type === "counter" || hasSpares ? 0 : FEW_LANES)) {
        const isUsuallyOpen = !hasSpares && (type !== "counter" || this.trace.processes.length === 1);
        const groupFold = this.fold(`${type}${process.id}`, isUsuallyOpen);
        this.addHeading(process, formatCount(group.length, noun), "", groupFold, false);
        if (!groupFold.isOpen) continue;
      }
      for (const lane of group) this.addLane(process, lane);
    }
  }

  private addLane(process: Process, lane: Lane): void {
    const fold = lane.rows > this.usualRows ? this.fold(lane.id, false) : undefined;
    const top = this.height;
    const attached = (this.besides.get(lane.id) ?? []).sort((a, b) => heightOf(a) - heightOf(b));
    this.height += PADDING;
    const strips = [...attached, lane].map((each) => {
      const rows = fold?.isOpen ? each.rows : Math.min(each.rows, this.usualRows);
      const strip = { lane: each, top: this.height, rowHeight: heightOf(each), rows };
      this.strips.set(each.id, strip);
      this.height += rows * strip.rowHeight;
      return strip;
    });
    this.height += PADDING;
    const note = lane.type === "thread" ? String(lane.tid ?? "") : lane.type === "samples" ? "samples" : "";
    this.bands.push({
      top,
      height: this.height - top,
      process,
      title: lane.title,
      note,
      strips,
      isHeading: false,
      fold,
    });
  }
}

function isAttached(lane: Lane): boolean {
  return lane.type === "off-cpu" || lane.type === "marks";
}

// Samples beside a thread's own calls are folded away until they are asked for.
function isSpare(lane: Lane): boolean {
  return lane.type === "samples" && Boolean(lane.beside);
}

function heightOf(lane: Lane): number {
  return HEIGHTS[lane.type] ?? ROW_HEIGHT;
}

function groupBy<Key>(lanes: Lane[], keyOf: (lane: Lane) => Key): Map<Key, Lane[]> {
  const groups = new Map<Key, Lane[]>();
  for (const lane of lanes) {
    const group = groups.get(keyOf(lane)) ?? [];
    groups.set(keyOf(lane), group);
    group.push(lane);
  }
  return groups;
}

// The first and the last of its rows between two heights, if it has any there.
export function rowsWithin(strip: Strip, top: number, bottom: number): [number, number] | undefined {
  const first = Math.max(0, Math.floor((top - strip.top) / strip.rowHeight));
  const last = Math.min(strip.rows - 1, Math.floor((bottom - strip.top) / strip.rowHeight));
  return first <= last ? [first, last] : undefined;
}

export function withToggled(toggled: string[], key: string): string[] {
  return toggled.includes(key) ? toggled.filter((each) => each !== key) : [...toggled, key];
}
