// Light or dark: as the system prefers, unless the user has chosen. The style sheet has the colours.
import { state, update, watch } from "./state";

const INKS = ["back", "panel", "line", "grid", "text", "faint", "accent", "wash", "danger"] as const;

// The style sheet's colours, for the canvases.
export const ink = {} as Record<(typeof INKS)[number], string>;

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export function isDark(): boolean {
  return state.theme === "" ? state.systemIsDark : state.theme === "dark";
}

export function switchTheme(): void {
  update({ theme: isDark() ? "light" : "dark" });
}

export function followTheme(): void {
  const noteSystem = (): void => update({ systemIsDark: systemIsDark.matches });
  systemIsDark.addEventListener("change", noteSystem);
  noteSystem();
  watch(["theme", "systemIsDark"], () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    const style = getComputedStyle(document.documentElement);
    for (const name of INKS) ink[name] = style.getPropertyValue(`--${name}`);
  });
}
