// Starts Chromium and `luge view`, for the tests and the benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const LUGE = process.env.LUGE ?? join(ROOT, "build/bin/luge");

// Only a hang takes this long, even on a loaded machine.
const PATIENCE_MS = 120_000;
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

function skip(reason) {
  console.log(`Skipped: ${reason}`);
  process.exit(0);
}

export async function startBrowser() {
  const executablePath = process.env.PATH.split(":")
    .map((folder) => join(folder, "chromium"))
    .find((path) => existsSync(path));
  if (!executablePath) skip("chromium is not installed");
  if (!existsSync(join(ROOT, "viewer/node_modules/playwright-core")))
    skip("playwright-core is not installed; run scripts/install-viewer-tools");
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath, args: FLAGS, timeout: PATIENCE_MS });
}

export async function startServer(trace) {
  const child = spawn(LUGE, ["view", "--no-open", trace], { stdio: ["ignore", "pipe", "ignore"] });
  process.on("exit", () => child.kill());
  const ended = once(child, "exit");
  const stop = () => child.kill() && ended;
  for await (const address of createInterface(child.stdout)) return { address, pid: child.pid, stop };
  throw new Error(`luge view cannot open ${trace}`);
}

// `faults` collects what must never happen: errors, dialogs, and requests to anywhere but the server.
export async function newPage(browser, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
  page.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || faults.push(request.url()));
  return { page, faults };
}

// Until the timeline and the shown panel have all that they have asked for.
export async function settle(page) {
  await page.waitForFunction(() =>
    [...document.querySelectorAll('[aria-busy="true"]')].every((element) => !element.checkVisibility()),
  );
}
