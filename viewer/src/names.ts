// The names that answers have mentioned so far.
import type { Name } from "./answers";

const known = new Map<number, Name>();

export function learnNames(names: Name[]): void {
  for (const name of names) known.set(name.id, name);
}

export function nameOf(id: number): Name {
  return known.get(id) ?? { id, label: "?", sort: "function", activity: null };
}
