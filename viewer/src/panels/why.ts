// What `luge why` says, of one call or of all the slow ones of a name.
import type { Call, Cause } from "../answers";
import { button, make, type Content } from "../dom";
import { nameOf } from "../names";
import { goToNext, zoomTo } from "../navigation";
import { ask, type Asking } from "../server";
import { scope } from "../state";
import { formatCount, formatDuration } from "../units";
import { note } from "./panel";

export function canBeExplained(name: number): boolean {
  return !["sched", "sample", "luge"].includes(nameOf(name).sort);
}

export async function explainCall(call: Call, asking: Asking): Promise<Content[]> {
  const { rows, over_ns } = await ask("why", { ...call.place }, asking);
  const [cause] = rows;
  if (!cause) return [note(`Nothing to explain: a call of this name counts as slow over ${formatDuration(over_ns)}.`)];
  const excess = cause.extra_ns > 0 && make("b", "", `${formatDuration(cause.extra_ns)} more than usual: `);
  return [make("p", "cause", excess, cause.description)];
}

function causeItem(name: number, { description, calls, estimated, extra_ns, example }: Cause): HTMLElement {
  const { start_ns, duration_ns, timed } = example;
  const show = (): void => {
    if (timed) goToNext({ name, from: start_ns, to: start_ns + 1 });
    else zoomTo(start_ns, start_ns + duration_ns, 0.3);
  };
  const count = make(
    "b",
    "",
    `${estimated ? "About " : ""}${formatCount(calls, "call")}, +${formatDuration(extra_ns)}: `,
  );
  return make("li", "", button("cause", show, count, description));
}

export async function explainSlowCalls(name: number, asking: Asking): Promise<Content[]> {
  const { rows, slow_calls, over_ns } = await ask("why", { name, ...scope() }, asking);
  if (rows.length === 0) return [note("No call stands out from the usual ones.")];
  return [
    make("h3", "", `${formatCount(slow_calls, "slow call")}, over ${formatDuration(over_ns)}`),
    make("ul", "causes", ...rows.map((cause) => causeItem(name, cause))),
  ];
}
