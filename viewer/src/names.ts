// The names that answers have mentioned so far.
import type { Name } from "./answers";

const known = new Map<number, Name>();

export function learnNames(names: Name[]): void {
  for (const name of names) {
    // What is remembered of a name, such as its colour, stays for as long as the object does.
    const old = known.get(name.id);
    if (old?.label !== name.label || old.sort !== name.sort) known.set(name.id, name);
  }
}

export function nameOf(id: number): Name {
  return known.get(id) ?? { id, label: "?", sort: "function", activity: null };
}
