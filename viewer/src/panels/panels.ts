// The lower half of the page: its tabs, its height, and the range and thread that the panels are about.
import { fill, followDrag, make, part } from "../dom";
import { TABS, state, update, watch } from "../state";
import { clamp, formatDuration, formatTime } from "../units";
import { setUpCall } from "./call";
import { setUpFlameGraph } from "./flame_graph";
import { setUpHistogram } from "./histogram";
import { setUpStatistics } from "./statistics";

const MOST_LISTED_THREADS = 2000;

function setUpTabs(): void {
  for (const tab of TABS) part(`${tab}-tab`, HTMLElement).addEventListener("click", () => update({ tab }));
  watch(["tab"], () => {
    for (const tab of TABS) {
      part(`${tab}-tab`, HTMLElement).ariaSelected = String(tab === state.tab);
      part(`${tab}-panel`, HTMLElement).hidden = tab !== state.tab;
    }
  });
}

function setUpScope(): void {
  const range = part("range", HTMLButtonElement);
  range.addEventListener("click", () => update({ range: null }));
  watch(["range"], () => {
    const { from, to } = state.range ?? { from: 0, to: 0 };
    range.disabled = state.range === null;
    range.textContent = state.range
      ? `${formatDuration(to - from)} from ${formatTime(from, (to - from) / 100)}  ✕`
      : "Whole run";
  });

  const threads = part("thread", HTMLSelectElement);
  threads.addEventListener("change", () => update({ thread: threads.value }));
  watch(["generation"], () => {
    const lanes = state.trace.lanes.filter((lane) => lane.type === "thread").slice(0, MOST_LISTED_THREADS);
    const option = (text: string, value: string): HTMLElement => Object.assign(make("option", "", text), { value });
    fill(
      threads,
      option("All threads", ""),
      ...lanes.map(({ title, tid }) => option(`${title} ${String(tid)}`, String(tid))),
    );
  });
  watch(["generation", "thread"], () => (threads.value = state.thread));
}

function setUpDivider(): void {
  const panels = part("panels", HTMLElement);
  const resize = (height: number): void => void (panels.style.height = `${clamp(height, 34, innerHeight - 160)}px`);
  const divider = part("divider", HTMLElement);
  divider.addEventListener("pointerdown", (press) => followDrag(press, (event) => resize(innerHeight - event.clientY)));
  divider.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    resize(panels.offsetHeight + (event.key === "ArrowUp" ? 40 : -40));
  });
}

export function setUpPanels(): void {
  setUpTabs();
  setUpScope();
  setUpDivider();
  setUpCall();
  setUpStatistics();
  setUpFlameGraph();
  setUpHistogram();
}
