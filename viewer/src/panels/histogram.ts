// How long the calls of one name took. A bar leads to such a call, and says why it took that long.
import type { Bar, Statistics } from "../answers";
import { colourOf } from "../colours";
import { button, make, type Content } from "../dom";
import { goToNext } from "../navigation";
import { giveTip } from "../notices";
import { ask, type Asking } from "../server";
import { scope, state, update, watch } from "../state";
import { formatCount, formatDuration, formatTime } from "../units";
import { Slot, nameTag, note, whenShown } from "./panel";
import { canBeExplained, explainCall, explainSlowCalls } from "./why";

const AXIS_LABELS = 7;

const why = new Slot(make("div", "explanation"));

function goToBar(name: number, bar: Bar): void {
  goToNext({ name, least: bar.least_ns, most: bar.most_ns, ...scope() }, false, (call) => {
    const title = make(
      "h3",
      "",
      `The call at ${formatTime(call.start_ns, 1000)} took ${formatDuration(call.duration_ns ?? 0)}`,
    );
    why.show(title);
    if (canBeExplained(name)) why.load(async (asking) => [title, ...(await explainCall(call, asking))]);
  });
}

// Both axes are logarithmic, so that one slow call among millions shows.
function chart(name: number, bars: Bar[]): HTMLElement {
  const most = Math.max(...bars.map((bar) => bar.calls));
  const labelEvery = Math.ceil(bars.length / AXIS_LABELS);
  const columns = bars.map((bar, index) => {
    const durations = `${formatDuration(bar.least_ns)} to ${formatDuration(bar.most_ns)}`;
    const filled = make("i");
    filled.style.height = `${bar.calls > 0 ? 4 + (96 * Math.log(bar.calls + 0.5)) / Math.log(most + 0.5) : 0}%`;
    filled.style.background = colourOf(name).css;
    const label = index % labelEvery === 0 && make("span", "", formatDuration(bar.least_ns));
    const column = button("bar", () => goToBar(name, bar), filled, label);
    column.disabled = bar.calls === 0;
    column.ariaLabel = `${formatCount(bar.calls, "call")}, ${durations}`;
    giveTip(column, () => [make("b", "", formatCount(bar.calls, "call")), make("span", "", durations)]);
    return column;
  });
  return make("div", "chart", ...columns);
}

function figures({ calls, timed_calls, p50_ns, p99_ns, max_ns }: Statistics): string {
  const count = formatCount(calls, "call") + (timed_calls < calls ? `, ${formatCount(timed_calls)} timed` : "");
  const times = { median: p50_ns, p99: p99_ns, max: max_ns };
  return [count, ...Object.entries(times).map(([key, value]) => `${key} ${formatDuration(value ?? 0)}`)].join("  ·  ");
}

async function histogram(asking: Asking): Promise<Content[]> {
  const name = state.histogramOf;
  if (name === null) return [note("Choose a name in the statistics, or a call on the timeline.")];
  const answer = await ask("histogram", { name, ...scope() }, asking);
  const title = make("h2", "", nameTag(name));
  title.title = answer.name;
  if (answer.bars.length === 0)
    return [make("div", "columns", make("section", "", title, note("It has no timed call here.")))];
  const explain = (): void => void why.load((again) => explainSlowCalls(name, again));
  why.show(note("Click a bar to go to such a call, and again for the next."));
  const shape = make("section", "shape", title, make("p", "faint", figures(answer)), chart(name, answer.bars));
  const action = canBeExplained(name) && make("p", "actions", button("action", explain, "Why are the slow ones slow?"));
  return [make("div", "columns", shape, make("section", "", action, why.element))];
}

export function setUpHistogram(): void {
  watch(["call"], () => state.call && !state.call.instant && update({ histogramOf: state.call.place.name }));
  whenShown("histogram", ["range", "thread", "histogramOf"], histogram);
}
