// A name's colour follows from its text, so it is the same in every trace and every part of the page.
import type { Name } from "./answers";
import { nameOf } from "./names";
import { state } from "./state";
import { isDark } from "./theme";

export interface Colour {
  css: string;
  pixel: number; // as ImageData stores it, without opacity
  label: string; // for text on it
}

const GREY_HUE = 260;

const palette = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

const colours = { light: new WeakMap<Name, Colour>(), dark: new WeakMap<Name, Colour>() };

function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return (hash ^ (hash >>> 13)) >>> 0;
}

// In OKLCH, all hues of one lightness look equally light. The browser converts it.
function fromOklch(lightness: number, chroma: number, hue: number): Colour {
  if (!palette) throw new Error("this browser cannot draw on a canvas");
  palette.fillStyle = `oklch(${lightness} ${chroma} ${hue})`;
  palette.fillRect(0, 0, 1, 1);
  const [red = 0, green = 0, blue = 0] = palette.getImageData(0, 0, 1, 1).data;
  const label = lightness > 0.6 ? "#12151b" : "#d5dae3";
  return { css: `rgb(${red} ${green} ${blue})`, pixel: red | (green << 8) | (blue << 16), label };
}

function choose(name: Name, dark: boolean): Colour {
  if (name.activity === "preempted") return fromOklch(0.72, 0.16, 55);
  if (name.activity === "blocked") return fromOklch(dark ? 0.5 : 0.7, 0.02, GREY_HUE);
  // Waiting recedes, so that work stands out.
  if (name.activity === "wait" || name.sort === "luge") return fromOklch(dark ? 0.37 : 0.87, 0.015, GREY_HUE);
  const hash = hashOf(name.label);
  const shade = ((hash >>> 16) % 3) * 0.04;
  return fromOklch((dark ? 0.68 : 0.76) + shade, 0.115 - shade / 4, hash % 360);
}

export function colourOf(id: number): Colour {
  const name = nameOf(id);
  const known = isDark() ? colours.dark : colours.light;
  const colour = known.get(name) ?? choose(name, isDark());
  known.set(name, colour);
  return colour;
}

// For what a search does not match.
const FADED = {
  light: { ...fromOklch(0.93, 0.006, GREY_HUE), label: "#667080" },
  dark: { ...fromOklch(0.31, 0.012, GREY_HUE), label: "#a3acba" },
};

export function isFaded(id: number): boolean {
  return state.matches?.has(id) === false;
}

export function shownColour(id: number): Colour {
  return isFaded(id) ? FADED[isDark() ? "dark" : "light"] : colourOf(id);
}
