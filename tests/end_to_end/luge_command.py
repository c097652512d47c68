"""The luge program as the tests use it: record in one folder, then ask about the trace."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from running import Environment, Outcome, Word, output_of, run

Json = dict[str, Any]


@dataclass(frozen=True)
class Luge:
    path: Path
    folder: Path

    def run(self, *arguments: Word, env: Environment = {}) -> Outcome:
        return run([self.path, *arguments], self.folder, env)

    def record(self, *arguments: Word, env: Environment = {}) -> str:
        """Records a program that must succeed, and gives its output."""
        return output_of([self.path, "record", "-q", *arguments], self.folder, env)

    def ask(self, *arguments: Word, env: Environment = {}) -> Json:
        answer: Json = json.loads(output_of([self.path, *arguments, "--format", "json"], self.folder, env))
        return answer

    def rows(self, *arguments: Word, env: Environment = {}) -> list[Json]:
        """The rows of `stats` that have calls of the program's. Which others there are is up to chance."""
        rows = self.ask("stats", *arguments, env=env)["rows"]
        return [row for row in rows if row["kind"] not in ("luge", "sample")]

    def row(self, name: str) -> Json:
        """A sample may land in an untraced namesake, as in the loader's `malloc`, so a traced one comes first."""
        named: list[Json] = [row for row in self.ask("stats")["rows"] if row["name"] == name]
        found = [row for row in named if row["kind"] != "sample"] or named
        assert len(found) == 1, f"{len(found)} rows are named {name}"
        return found[0]

    def calls(self, *arguments: Word, env: Environment = {}) -> Counter[str]:
        calls: Counter[str] = Counter()
        for row in self.rows(*arguments, env=env):
            calls[row["name"]] += row["calls"]
        return calls

    def durations(self, name: str, *arguments: Word) -> list[int]:
        """Of each timed call, by the real clock. `stats` takes off as much of Luge's own time as samples find."""
        return [row["duration_ns"] for row in self.ask("calls", *arguments, "--only", name, "--limit", "0")["rows"]]

    def by_path(self, value: str) -> Counter[str]:
        """A value of the folded export. Frames that only samples know are left out, since chance decides on them."""
        values: Counter[str] = Counter()
        export: list[Word] = [self.path, "export", "--format", "folded", "--value", value, "-o", "-"]
        for line in output_of(export, self.folder).splitlines():
            path, amount = line.rsplit(" ", 1)
            values[";".join(frame for frame in path.split(";") if not frame.endswith(" [sample]"))] += int(amount)
        return values

    def calls_by_path(self) -> Counter[str]:
        return self.by_path("calls")

    def is_whole(self) -> bool:
        info = self.ask("info")
        return info["complete"] is True and info["lost_events"] == 0
