// The search field: lights up the names that match, suggests them, and goes from call to call.
import { fill, make, part } from "./dom";
import { nameOf } from "./names";
import { goToNext } from "./navigation";
import { showMessage } from "./notices";
import { LatestWork, ask } from "./server";
import { state, update, watch } from "./state";
import { formatCount } from "./units";

const MOST_SUGGESTIONS = 12;

export function findNext(isBackward: boolean): void {
  if (state.search === "") return;
  goToNext({ match: state.search, thread: state.thread || undefined }, isBackward, () => update({ tab: "call" }));
}

export function setUpSearch(): void {
  const field = part("search", HTMLInputElement);
  const count = part("search-count", HTMLElement);
  field.addEventListener("input", () => update({ search: field.value.trim() }));
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter") findNext(event.shiftKey);
  });
  part("previous", HTMLElement).addEventListener("click", () => findNext(true));
  part("next", HTMLElement).addEventListener("click", () => findNext(false));

  const matching = new LatestWork(showMessage);
  watch(["search", "generation"], () => {
    if (field.value.trim() !== state.search) field.value = state.search;
    matching.start(async (signal) => {
      const matches = state.search ? (await ask("names", { match: state.search }, { signal })).matches : null;
      count.textContent = matches ? formatCount(matches.length, "name") : "";
      const labels = new Set(matches?.slice(0, MOST_SUGGESTIONS).map((id) => nameOf(id).label));
      labels.delete(state.search);
      fill(part("suggestions", HTMLElement), ...[...labels].map((label) => make("option", "", label)));
      update({ matches: matches && new Set(matches) });
    });
  });
}
