// The page of `luge view`.
import { followAddress } from "./address";
import { part } from "./dom";
import { setUpKeys } from "./keys";
import { followSelection, showKeptEnd } from "./navigation";
import { Overview } from "./overview";
import { setUpPanels } from "./panels/panels";
import { setUpSearch } from "./search";
import { ask, messageOf } from "./server";
import { followTheme } from "./theme";
import { Pointer } from "./timeline/pointer";
import { Timeline } from "./timeline/timeline";
import { adopt, followTrace } from "./trace_status";

async function start(): Promise<void> {
  followAddress();
  followTheme();
  adopt(await ask("trace"));
  if (location.hash === "") showKeptEnd();
  followTrace();
  followSelection();
  new Overview();
  const timeline = new Timeline();
  setUpKeys(timeline, new Pointer(timeline));
  setUpSearch();
  setUpPanels();
  timeline.canvas.focus();
}

start().catch((error: unknown) =>
  Object.assign(part("message", HTMLElement), { textContent: messageOf(error), hidden: false }),
);
