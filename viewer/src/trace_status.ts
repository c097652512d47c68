// Follows the index as it is built and the trace as it grows, and says in the top bar what the trace lacks.
import type { Trace } from "./answers";
import { fill, make, part } from "./dom";
import { clearSelection } from "./navigation";
import { showMessage } from "./notices";
import { LatestWork, ask, messageOf } from "./server";
import { state, update, watch } from "./state";

const INDEXING_POLL_MS = 400;
const POLL_MS = 2000;

export function adopt(trace: Trace): void {
  // Names may be numbered anew.
  if (state.generation !== 0 && trace.generation !== state.generation) {
    clearSelection();
    update({ flamePath: "", histogramOf: null });
  }
  update({ trace, generation: trace.generation });
}

async function checkStatus(): Promise<void> {
  const status = await ask("status");
  const { trace } = state;
  if (
    status.generation !== trace.generation ||
    status.indexed !== trace.indexed ||
    status.defects.length !== trace.defects.length
  )
    adopt(await ask("trace"));
  part("reload", HTMLElement).hidden = !status.changed;
}

// It goes on after a failure, since a tunnel may come back.
async function poll(): Promise<void> {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, state.trace.indexed < 1 ? INDEXING_POLL_MS : POLL_MS));
    if (!document.hidden) await checkStatus().catch((error: unknown) => showMessage(messageOf(error)));
  }
}

export function followTrace(): void {
  watch(["trace"], () => {
    const { path, filter, indexed, changed, defects, gaps } = state.trace;
    const name = `${path.replace(/\/+$/, "").split("/").at(-1) ?? path} ${filter}`.trim();
    document.title = `${name} – Luge`;
    Object.assign(part("trace-name", HTMLElement), { textContent: name, title: path });
    Object.assign(part("indexing", HTMLProgressElement), { value: indexed, hidden: indexed === 1 });
    part("reload", HTMLElement).hidden = !changed;
    const lacks = new Set([...defects, ...gaps.filter((gap) => gap.lane === null).map((gap) => gap.what)]);
    part("lacks", HTMLElement).hidden = lacks.size === 0;
    fill(part("lacks-list", HTMLElement), ...[...lacks].map((text) => make("li", "", text)));
  });
  const reloading = new LatestWork(showMessage);
  part("reload", HTMLElement).addEventListener("click", () => reloading.start(async () => adopt(await ask("reload"))));
  void poll();
}
