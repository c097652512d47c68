// What the server has sent of one row: at most a few pieces of calls, or a counter's values, for each pixel.
import type { RowAnswer } from "../answers";

export interface Piece {
  from: number;
  to: number;
  name: number;
  isPart: boolean; // of a call that begins earlier or ends later
}

export class Row {
  readonly starts: Float64Array;
  readonly lengths: Float64Array;
  readonly names: Uint32Array;
  readonly values: Float64Array;
  private readonly parts: Set<number>;

  constructor(answer: RowAnswer) {
    let time = 0;
    this.starts = new Float64Array(answer.steps_ns).map((step) => (time += step));
    this.lengths = new Float64Array(answer.lengths_ns ?? []);
    this.names = new Uint32Array(answer.names ?? []);
    this.values = new Float64Array(answer.values ?? []);
    this.parts = new Set(answer.parts);
  }

  piece(index: number): Piece {
    const from = this.starts[index] ?? 0;
    return { from, to: from + (this.lengths[index] ?? 0), name: this.names[index] ?? 0, isPart: this.parts.has(index) };
  }

  // Those that touch that range.
  piecesWithin(from: number, to: number): Piece[] {
    const pieces: Piece[] = [];
    this.lengths.forEach((length, index) => {
      const start = this.starts[index] ?? 0;
      if (start + length >= from && start <= to) pieces.push(this.piece(index));
    });
    return pieces;
  }

  // The one that is drawn at that time, where a pixel is `slack` long, or else the longest close by.
  pieceAt(time: number, slack: number): Piece | undefined {
    return (
      longestOf(this.piecesWithin(time - slack / 2, time + slack / 2)) ??
      longestOf(this.piecesWithin(time - 4 * slack, time + 4 * slack))
    );
  }

  valueAt(time: number): number | undefined {
    const later = this.starts.findIndex((start) => start > time);
    return this.values[(later < 0 ? this.values.length : later) - 1];
  }
}

export function longestOf(pieces: Piece[]): Piece | undefined {
  return pieces.reduce<Piece | undefined>(
    (best, piece) => (best && best.to - best.from >= piece.to - piece.from ? best : piece),
    undefined,
  );
}
