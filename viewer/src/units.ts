// Numbers as the commands write them.

const TIME_UNITS: [string, number][] = [
  ["ns", 1],
  ["µs", 1e3],
  ["ms", 1e6],
  ["s", 1e9],
];

function unitFor(nanoseconds: number): [string, number] {
  return TIME_UNITS.find(([, size]) => Math.abs(nanoseconds) / size < 999.5) ?? ["s", 1e9];
}

export function formatDuration(nanoseconds: number): string {
  const [unit, size] = unitFor(nanoseconds);
  const value = nanoseconds / size;
  const decimals = size === 1 || Math.abs(value) >= 99.95 ? 0 : Math.abs(value) >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${unit}`;
}

// A rough time is marked, and has only the digits that its error leaves standing.
export function formatEstimate(nanoseconds: number, error: number): string {
  if (error === 0 || error < nanoseconds / 100) return formatDuration(nanoseconds);
  const step = 10 ** Math.floor(Math.log10(error));
  const isNegligible = nanoseconds < step / 2;
  const shown = isNegligible ? nanoseconds + error : nanoseconds;
  return (isNegligible ? "<" : "~") + formatTime(Math.round(shown / step) * step, step);
}

// With as many digits as tell it from a time that is `step` away, in the unit that suits `greatest`.
export function formatTime(nanoseconds: number, step = 1, greatest = nanoseconds): string {
  const [unit, size] = unitFor(greatest);
  const decimals = Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9));
  const [whole, fraction] = (nanoseconds / size).toFixed(decimals).split(".");
  return `${whole ?? ""}${fraction ? "." + fraction.replace(/(\d{3})(?=\d)/g, "$1\u2009") : ""} ${unit}`;
}

const exact = new Intl.NumberFormat("en-US");
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export function formatCount(count: number, noun?: string): string {
  return exact.format(count) + (noun ? ` ${noun}${count === 1 ? "" : "s"}` : "");
}

// A counter's value may be far below 1.
export function formatValue(value: number): string {
  return Math.abs(value) < 1 ? String(Number(value.toPrecision(4))) : exact.format(value);
}

export function formatRoughly(value: number): string {
  return compact.format(value).replace("B", "G");
}

export function formatPercent(part: number, whole: number): string {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

export function clamp(value: number, least: number, greatest: number): number {
  return Math.max(least, Math.min(value, greatest));
}
