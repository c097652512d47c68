// Usage: node measure.js TRACE. Views a trace that has no index yet, and prints JSON for bench/viewing.py.
import { readFileSync } from "node:fs";
import { newPage, settle, startBrowser, startServer } from "./browsing.js";

const JUMPS = 100;
const NARROWEST_NS = 100;

function memoryOf(pid) {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const megabytes = (field) => (new RegExp(`${field}:\\s*(\\d+)`).exec(status)[1] * 1024) / 1e6;
  return { peak_mb: megabytes("VmHWM"), files_mb: megabytes("RssFile") };
}

// Spread evenly over the run and over all scales, so that no answer serves the next.
function rangeOf(jump, duration) {
  const length = NARROWEST_NS * (duration / NARROWEST_NS) ** (((jump * 37) % JUMPS) / (JUMPS - 1));
  const from = ((jump * 0.618034) % 1) * (duration - length);
  return `${Math.round(from)}_${Math.round(from + length)}`;
}

// In the page: the time from a change of the address until the answer to it has been painted.
async function timeJump(range) {
  const start = performance.now();
  location.hash = `window=${range}`;
  const isPainted = () => performance.getEntriesByName("picture").some((mark) => mark.startTime > start);
  while (!isPainted()) await new Promise((resolve) => setTimeout(resolve, 4));
  return performance.getEntriesByName("picture").at(-1).startTime - start;
}

const browser = await startBrowser();
const { page, faults } = await newPage(browser, { viewport: { width: 1920, height: 1080 } });
const start = Date.now();
const server = await startServer(process.argv[2]);
await page.goto(server.address);
const firstPicture = await page.waitForFunction(() => {
  const [mark] = performance.getEntriesByName("first picture");
  return mark && performance.timeOrigin + mark.startTime;
});
await settle(page);
await page.waitForSelector("#statistics-panel table");

const { duration_ns } = await (await fetch(`${server.address}api/trace`)).json();
const viewports = [];
for (let jump = 0; jump < JUMPS; jump++) {
  viewports.push(await page.evaluate(timeJump, rangeOf(jump, duration_ns)));
  await settle(page);
}
await page.click("#flame-tab");
await settle(page);

const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
const renderers = processInfo.filter(({ type }) => type === "renderer").map(({ id }) => memoryOf(id));
const figures = {
  first_picture_s: ((await firstPicture.jsonValue()) - start) / 1000,
  viewports_ms: viewports,
  server: memoryOf(server.pid),
  tab: renderers.sort((a, b) => b.peak_mb - a.peak_mb)[0],
};
await Promise.all([browser.close(), server.stop()]);
if (faults.length > 0) throw new Error(faults.join("\n"));
console.log(JSON.stringify(figures));
