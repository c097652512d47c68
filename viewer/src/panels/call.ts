// The selected call: its facts, its rank, its arguments and its stack.
import type { Call } from "../answers";
import { button, make, type Content } from "../dom";
import { goTo } from "../navigation";
import { ask, type Asking } from "../server";
import { state, update } from "../state";
import { formatCount, formatDuration, formatTime } from "../units";
import { Slot, nameTag, note, whenShown } from "./panel";
import { canBeExplained, explainCall } from "./why";

const ENDINGS: Partial<Record<string, string>> = {
  unwound: "left by an exception or a jump",
  unfinished: "still open at the end",
  counted: "not timed to its end: its function was demoted",
};

const rank = new Slot(make("span", "rank"));
const why = new Slot();

function facts(entries: [string, Content][]): HTMLElement {
  const given = entries.filter(([, value]) => value !== null && value !== false);
  return make("dl", "facts", ...given.flatMap(([key, value]) => [make("dt", "", key), make("dd", "", value)]));
}

async function rankOf(call: Call, duration: number, asking: Asking): Promise<Content[]> {
  const {
    faster_calls = 0,
    timed_calls,
    p50_ns,
    max_ns,
  } = await ask("histogram", { name: call.place.name, duration }, asking);
  if (timed_calls <= 1) return ["its only timed call"];
  const share = Math.floor((1000 * faster_calls) / timed_calls) / 10;
  const calls = formatCount(timed_calls, "timed call");
  const place = duration === max_ns ? `the slowest of ${calls}` : `slower than ${share.toFixed(1)}% of ${calls}`;
  return [`${place}; the median is ${formatDuration(p50_ns ?? 0)}`];
}

function summary(call: Call): HTMLElement {
  const { duration_ns: duration, place } = call;
  const isRanked = duration !== null && !call.instant && canBeExplained(place.name);
  if (isRanked) rank.show("…");
  if (isRanked) rank.load((asking) => rankOf(call, duration, asking));
  const lane = state.trace.lanes.find(({ id }) => id === place.lane);
  const length = `${duration === null ? "at least " : ""}${formatDuration(duration ?? call.end_ns - call.start_ns)}`;
  why.show();
  return make(
    "section",
    "",
    make("h2", "", nameTag(place.name, call.text)),
    facts([
      ["Duration", !call.instant && make("b", "duration", length)],
      ["Rank", isRanked && rank.element],
      [call.instant ? "Time" : "Start", formatTime(call.start_ns) + (call.inherited ? ", before the fork" : "")],
      ["Switched out", call.paused_ns > 0 && formatDuration(call.paused_ns)],
      ["Ending", ENDINGS[call.ending] ?? null],
      [call.tid === null ? "Track" : "Thread", `${lane?.title ?? ""} ${String(call.tid ?? "")}`],
      ["Module", call.module],
      ["Source", call.file !== null && call.file + (call.line === null ? "" : `:${call.line}`)],
    ]),
    isRanked &&
      make(
        "p",
        "actions",
        button("action", () => why.load((asking) => explainCall(call, asking)), "Why this long?"),
        button("action", () => update({ histogramOf: place.name, tab: "histogram" }), "Histogram"),
      ),
    why.element,
  );
}

function stack({ callers }: Call): HTMLElement {
  const items = [...callers].reverse().map(({ place, duration_ns }) => {
    const duration = make("span", "faint", duration_ns === null ? "" : formatDuration(duration_ns));
    return make(
      "li",
      "",
      button("row", () => goTo(place), nameTag(place.name), duration),
    );
  });
  return make(
    "section",
    "",
    make("h3", "", "Called from"),
    items.length > 0 ? make("ol", "stack", ...items) : note("Nothing that is traced."),
  );
}

export function setUpCall(): void {
  whenShown("call", ["call"], () => {
    const { call } = state;
    if (!call) return Promise.resolve([note("Click a call on the timeline, or choose one with the arrow keys.")]);
    const values = facts(call.arguments.map(({ key, value }) => [key, value]));
    values.classList.add("values");
    const given = call.arguments.length > 0 && make("section", "", make("h3", "", "Values"), values);
    return Promise.resolve([make("div", "columns", summary(call), given, stack(call))]);
  });
}
