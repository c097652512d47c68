// Uses the page as a person does, on a recording of viewed.c, and compares what it shows with the commands.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { LUGE, ROOT, newPage, settle, startBrowser, startServer } from "./browsing.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const FILE_HEADER_BYTES = 16;
const UNITS = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 };

const browser = await startBrowser();
const folder = mkdtempSync(join(tmpdir(), "luge-test-"));
const prefix = dirname(dirname(LUGE));
const options = { cwd: folder, env: { ...process.env, XDG_CACHE_HOME: join(prefix, "test-cache") } };
const source = join(ROOT, "tests/end_to_end/programs/viewed.c");
const linking = [`-L${prefix}/lib`, `-Wl,-rpath,${prefix}/lib`, "-lluge"];
execFileSync("gcc", ["-O2", "-g", "-pthread", `-I${prefix}/include`, source, "-o", "viewed", ...linking], options);

function record(trace, ...words) {
  spawnSync(LUGE, ["record", "-q", "--all", "-o", trace, "./viewed", ...words], options);
  return join(folder, trace);
}

const server = await startServer(record("luge.trace"));
after(async () => {
  await Promise.all([browser.close(), server.stop()]);
  rmSync(folder, { recursive: true });
});

function rowsOf(...command) {
  return JSON.parse(execFileSync(LUGE, [...command, "--format", "json"], options)).rows;
}

const serves = rowsOf("calls", "--only", "serve", "--limit", "0");
const [nap] = rowsOf("calls", "--only", "nap");

function pageTest(title, use) {
  test(title, async () => {
    const { page, faults } = await newPage(browser);
    const open = async (address = server.address) => {
      await page.goto("about:blank");
      await page.goto(address);
      await settle(page);
    };
    await use(page, open);
    await page.close();
    assert.deepEqual(faults, []);
  });
}

// The page shows three digits, and fewer of an estimate with that error.
function assertShows(text, nanoseconds, error = 0) {
  const [, number, unit] = /([\d.]+) (\S+)/.exec(text.replaceAll("\u2009", ""));
  const rounding = nanoseconds * 0.0051 + 0.5 + (/^[~<]/.test(text) ? 1.5 * error : 0);
  assert.ok(Math.abs(number * UNITS[unit] - nanoseconds) <= rounding, `${text} for ${nanoseconds}`);
}

// Does something, and gives the numbers in that field of the address once they have changed, or `isDone`.
async function changing(page, field, act, isDone) {
  const read = () => new URLSearchParams(new URL(page.url()).hash.slice(1)).get(field) ?? "";
  const numbers = () => read().split("_").map(Number);
  const old = read();
  await act();
  await page.waitForURL(() => (isDone ? isDone(numbers()) : read() !== old));
  await settle(page);
  return numbers();
}

// Moves the pointer down the middle of the lanes until its tip has that name.
async function pointAt(page, name) {
  const { x, y, width, height } = await page.locator("#timeline").boundingBox();
  for (let down = 50; down < height; down += 12) {
    const point = [x + (168 + width) / 2, y + down];
    await page.mouse.move(...point);
    if ((await page.locator("#tip b").allTextContents()).includes(name)) return point;
  }
  assert.fail(`${name} is not drawn`);
}

function around({ start_ns, duration_ns }) {
  return `${server.address}#window=${start_ns - 1000}_${start_ns + duration_ns + 1000}`;
}

// Has the page see what one recording on one machine does not give.
function changeAnswers(page, name, change) {
  return page.route(`**/api/${name}?*`, async (route) => {
    const response = await route.fetch();
    const json = await response.json();
    change(json);
    await route.fulfill({ response, json });
  });
}

async function assertTable(page, expected) {
  const headings = await page.locator("thead th").allTextContents();
  const rows = await page.$$eval("tbody tr", (all) => all.map((row) => [...row.cells].map((td) => td.textContent)));
  const shown = rows.map((cells) => Object.fromEntries(cells.map((cell, column) => [headings[column], cell])));
  assert.deepEqual(
    shown.map((row) => [row.Name, Number(row.Calls.replaceAll(/\D/g, ""))]),
    expected.map(({ name, calls }) => [name, calls]),
  );
  expected.forEach((row, index) => {
    for (const heading of ["Total", "Self", "Mean", "Min", "p50", "p99", "Max"]) {
      const value = row[`${heading.toLowerCase()}_ns`];
      if (value !== null) assertShows(shown[index][heading], value, Math.max(row.self_error_ns, row.total_error_ns));
    }
  });
}

pageTest("the table is that of luge stats, in any order and for any range", async (page, open) => {
  await open();
  await assertTable(page, rowsOf("stats"));
  await changing(page, "sort", () => page.click("th >> text=Calls"));
  await assertTable(page, rowsOf("stats", "--sort", "calls"));

  const { y } = await page.locator("#timeline").boundingBox();
  const [from, to] = await changing(page, "range", async () => {
    await page.mouse.move(200, y + 10);
    await page.mouse.down();
    await page.mouse.move(1300, y + 10);
    await page.mouse.up();
  });
  await assertTable(page, rowsOf("stats", "--sort", "calls", "--from", `${from}ns`, "--to", `${to}ns`));
});

pageTest("the wheel, dragging and the keys move the visible range", async (page, open) => {
  await open();
  await page.mouse.move(800, 200);
  const [from, to] = await changing(page, "window", () => page.mouse.wheel(0, -600));
  const dragged = await changing(page, "window", async () => {
    await page.mouse.down();
    await page.mouse.move(600, 200);
    await page.mouse.up();
  });
  assert.ok(dragged[0] > from && Math.abs(dragged[1] - dragged[0] - (to - from)) <= 2);
  const [left] = await changing(page, "window", () => page.keyboard.press("a"));
  assert.ok(left < dragged[0]);
  const isNarrower = ([first, last]) => last - first < 0.9 * (to - from);
  await changing(page, "window", () => page.keyboard.press("w"), isNarrower);
  await page.keyboard.press("?");
  await page.waitForSelector("#help >> text=Zoom in and out");
});

pageTest("a click selects a call, and the address brings the same view back", async (page, open) => {
  await open(around(nap));
  await changing(page, "call", async () => page.mouse.click(...(await pointAt(page, "nap"))));
  assertShows(await page.textContent("#call-panel .duration"), nap.duration_ns);
  assert.deepEqual((await page.locator(".stack .name").allTextContents()).slice(0, 2), ["serve", "main"]);
  assert.match(await page.textContent("#call-panel"), /viewed\.c:\d+/);

  await changing(page, "call", () => page.keyboard.press("ArrowUp"));
  await page.waitForSelector("#call-panel >> text=the slowest of 300 timed calls");
  await changing(page, "theme", () => page.keyboard.press("t"));
  const look = async () => [
    await page.textContent("#call-panel"),
    await page.$eval("#timeline", (canvas) => canvas.toDataURL()),
  ];
  await page.mouse.move(0, 0);
  await settle(page);
  const before = await look();
  await open(page.url());
  assert.deepEqual(await look(), before);
});

pageTest("search goes from call to call", async (page, open) => {
  await open();
  await page.keyboard.press("/");
  await page.keyboard.type("ser*ve");
  await page.waitForSelector("#search-count >> text=1 name");
  for (const [act, call] of [
    [() => page.keyboard.press("Enter"), serves[0]],
    [() => page.click("#next"), serves[1]],
    [() => page.click("#previous"), serves[0]],
    [() => page.keyboard.press("p"), serves.at(-1)],
  ]) {
    const [, , time] = await changing(page, "call", act);
    assert.equal(time, call.start_ns);
    assertShows(await page.textContent("#call-panel .duration"), call.duration_ns);
  }
});

pageTest("going to a mark outside the visible range keeps the scale", async (page, open) => {
  await open(`${around(nap)}&search=job`);
  const [from, to] = await changing(page, "window", () => page.click("#next"));
  assert.ok(from < nap.start_ns - 1000);
  assert.ok(Math.abs(to - from - (nap.duration_ns + 2000)) <= 2, `${to - from} ns are shown`);
});

pageTest("a counter's tip shows a tiny value", async (page, open) => {
  await changeAnswers(page, "viewport", ({ rows }) => rows.forEach(({ values }) => values?.fill(0.0000125)));
  // Counters come last, below as many lanes of samples and of time off the CPU as this run has got.
  await page.setViewportSize({ width: 1400, height: 2000 });
  await open(around(nap));
  await pointAt(page, "served");
  assert.equal(await page.textContent("#tip span"), "0.0000125");
});

pageTest("hosts are named even if the first process and the last share one", async (page, open) => {
  await changeAnswers(page, "trace", ({ processes }) => {
    const [first] = processes;
    processes.push({ ...first, id: 1, host: "elsewhere" }, { ...first, id: 2 });
  });
  await page.addInitScript(() => {
    const written = (globalThis.written = []);
    globalThis.CanvasRenderingContext2D.prototype.fillText = (text) => written.push(text);
  });
  await open(`${server.address}#toggled=p0`);
  assert.match(await page.evaluate(() => globalThis.written.join("\n")), / on elsewhere/);
});

pageTest("the histogram's last bar leads to the slow call, and says why", async (page, open) => {
  await open();
  await changing(page, "histogram", () => page.click("tbody >> text='serve'"));
  const bars = await page.$$eval(".bar", (all) => all.map((bar) => parseInt(bar.ariaLabel)));
  assert.equal(
    bars.reduce((sum, calls) => sum + calls),
    serves.length,
  );
  const [, , time] = await changing(page, "call", () => page.locator(".bar").last().click());
  assert.equal(time, serves[123].start_ns);
  assert.match(await page.textContent("#histogram-panel .cause"), /nap/);
});

pageTest("a folded process unfolds for a call that is found in it", async (page, open) => {
  await open(`${around(nap)}&toggled=p0&search=nap`);
  await assert.rejects(pointAt(page, "nap"));
  await changing(page, "toggled", () => page.click("#next"));
  await pointAt(page, "nap");
});

pageTest("the flame graph has the times of luge tree", async (page, open) => {
  await open(`${server.address}#tab=flame`);
  const frame = page.locator(".frame", { hasText: /^serve/ });
  assertShows(await frame.textContent(), rowsOf("tree").find(({ name }) => name === "serve").total_ns);
  await changing(page, "flame", () => frame.click());
  assert.equal((await frame.boundingBox()).width, (await page.locator(".flames").boundingBox()).width);
});

pageTest("markup in names and values stays text", async (page, open) => {
  await open(`${server.address}#search=${encodeURIComponent("<img")}`);
  assert.deepEqual(await page.locator("tbody .name").allTextContents(), [MARKUP]);
  assert.match(await page.textContent("#thread"), /<b>helper<\/b>/);
  await changing(page, "call", () => page.click("#next"));
  assert.equal(await page.textContent("#call-panel h2"), MARKUP);
  assert.match(await page.textContent("#call-panel .values"), /<i>key<\/i>.*<script>alert\(2\)<\/script>/);
  for (const tab of ["histogram", "flame"]) await changing(page, "tab", () => page.click(`#${tab}-tab`));
  assert.equal(await page.locator("body script, img[src=x]").count(), 0);
});

pageTest("a crash is named, and so is what an empty trace lacks", async (page, open) => {
  const trace = record("crash.trace", "crash");
  const crashed = await startServer(trace);
  await open(crashed.address);
  const { y } = await page.locator("#timeline").boundingBox();
  await page.mouse.move(600, y + 36);
  assert.match(await page.textContent("#tip"), /SIGSEGV/);

  for (const file of readdirSync(trace)) truncateSync(join(trace, file), FILE_HEADER_BYTES);
  await page.click("#reload");
  await page.waitForSelector("#lacks");
  await page.waitForSelector("text=There are no calls here");
  await page.goto("about:blank");
  await crashed.stop();
});
