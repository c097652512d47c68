// A name's colour follows from its text, so it is the same in every trace and every part of the page.
import type { Name } from "./answers";
import { nameOf } from "./names";
import { isDark } from "./theme";

export interface Colour {
  css: string;
  pixel: number; // as ImageData stores it, without opacity
}

const HUES = [4, 22, 38, 50, 84, 128, 158, 178, 196, 212, 228, 256, 286, 326];

const colours = { light: new WeakMap<Name, Colour>(), dark: new WeakMap<Name, Colour>() };

function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash ^ (hash >>> 15)) >>> 0;
}

function fromHsl(hue: number, saturation: number, lightness: number): Colour {
  const channel = (offset: number): number => {
    const turn = (offset + hue / 30) % 12;
    const swing = saturation * Math.min(lightness, 1 - lightness);
    return Math.round(255 * (lightness - swing * Math.max(-1, Math.min(turn - 3, 9 - turn, 1))));
  };
  const [red, green, blue] = [channel(0), channel(8), channel(4)];
  return { css: `rgb(${red} ${green} ${blue})`, pixel: red | (green << 8) | (blue << 16) };
}

function choose(name: Name, dark: boolean): Colour {
  if (name.activity === "preempted") return fromHsl(28, 0.9, 0.55);
  if (name.activity === "blocked") return fromHsl(220, 0.12, dark ? 0.45 : 0.62);
  // Waiting recedes, so that work stands out.
  if (name.activity === "wait" || name.sort === "luge") return fromHsl(220, 0.12, dark ? 0.3 : 0.82);
  const hash = hashOf(name.label);
  const hue = HUES[hash % HUES.length] ?? 0;
  const shade = ((hash >>> 8) % 3) * 0.035;
  // Yellows and greens look lighter than they are.
  const glare = hue > 40 && hue < 190 ? 0.06 : 0;
  return dark ? fromHsl(hue, 0.42, 0.37 + shade - glare) : fromHsl(hue, 0.68 - 2 * glare, 0.74 + shade - glare);
}

export function colourOf(id: number): Colour {
  const name = nameOf(id);
  const known = isDark() ? colours.dark : colours.light;
  const colour = known.get(name) ?? choose(name, isDark());
  known.set(name, colour);
  return colour;
}

// For what a search does not match.
export function fadedColour(): Colour {
  return fromHsl(220, 0.1, isDark() ? 0.2 : 0.9);
}
