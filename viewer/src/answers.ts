// What the server's routes answer; docs/view.md describes them. Times are nanoseconds.

export interface Name {
  id: number;
  label: string;
  sort: string;
  activity: "io" | "wait" | "wake" | "blocked" | "preempted" | null;
}

export interface Point {
  lane: string;
  depth: number;
  time: number;
}

export interface Place extends Point {
  name: number;
}

export interface Status {
  generation: number;
  indexed: number;
  changed: boolean;
  defects: string[];
}

export interface Process {
  id: number;
  pid: number;
  rank: number | null;
  host: string;
  program: string;
  command: string;
  start_ns: number;
  end_ns: number | null;
  ending: string;
  failed: boolean;
}

export interface Lane {
  id: string;
  rows: number;
  type: "thread" | "queue" | "ranges" | "off-cpu" | "counters" | "samples" | "marks" | "fiber" | "counter";
  process: number;
  title: string;
  tid?: number | null;
  beside?: string | null;
  least?: number;
  greatest?: number;
}

export interface Gap {
  what: string;
  process: number | null;
  lane: string | null;
  from_ns: number;
  to_ns: number;
}

export interface Trace extends Status {
  path: string;
  filter: string;
  duration_ns: number;
  timed_calls: number;
  has_counted_calls: boolean;
  processes: Process[];
  lanes: Lane[];
  gaps: Gap[];
  activity: { step_ns: number; calls: number[] };
}

export interface RowAnswer {
  lane: string;
  depth: number;
  steps_ns: number[];
  lengths_ns?: number[];
  names?: number[];
  parts?: number[];
  values?: number[];
}

export interface Arrow {
  from: Point;
  to: Point;
  name: number;
}

export interface Call {
  place: Place;
  text: string;
  module: string | null;
  file: string | null;
  line: number | null;
  instant: boolean;
  track: number;
  tid: number | null;
  depth: number;
  start_ns: number;
  end_ns: number;
  duration_ns: number | null;
  paused_ns: number;
  ending: string;
  inherited: boolean;
  arguments: { key: string; value: string }[];
  callers: { place: Place; duration_ns: number | null }[];
}

export interface Statistics {
  name: string;
  kind: string;
  module: string | null;
  calls: number;
  timed_calls: number;
  total_ns: number | null;
  self_ns: number | null;
  mean_ns: number | null;
  min_ns: number | null;
  max_ns: number | null;
  p50_ns: number | null;
  p99_ns: number | null;
  estimated: boolean;
  estimated_calls: boolean;
  lower_bound: boolean;
  self_error_ns: number;
  total_error_ns: number;
  cpu_ns: number | null;
  kernel_ns: number | null;
  blocked_ns: number | null;
  waiting_ns: number | null;
}

export interface Bar {
  least_ns: number;
  most_ns: number;
  calls: number;
}

export interface Frame {
  depth: number;
  name: number;
  calls: number;
  estimated_calls: boolean;
  total_ns: number;
  self_ns: number;
  self_error_ns: number;
  total_error_ns: number;
}

export interface Cause {
  cause: string;
  description: string;
  calls: number;
  estimated: boolean;
  extra_ns: number;
  example: { start_ns: number; duration_ns: number; timed: boolean };
}

export interface Answers {
  status: Status;
  trace: Trace;
  reload: Trace;
  viewport: { step_ns: number; exact: boolean; pending: [number, number][]; rows: RowAnswer[] };
  arrows: { crowded: boolean; arrows: Arrow[] };
  call: Call;
  names: { matches: number[] };
  find: { place: Place | null };
  stats: {
    rows: (Statistics & { id: number })[];
    more_rows: number;
    traced_ns: number;
    luge_ns: number;
  };
  histogram: Statistics & { bars: Bar[]; faster_calls?: number };
  tree: { total_ns: number; frames: Frame[] };
  why: { over_ns: number; slow_calls: number; rows: Cause[] };
}
