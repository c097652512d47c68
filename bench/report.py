"""Results as a Markdown table, and the machine that they come from."""

import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None

    def cells(self) -> list[str]:
        return [self.what, self.target, self.measured, {True: "met", False: "missed", None: ""}[self.met]]


def at_most(what: str, value: float, limit: float, unit: str, detail: str = "") -> Row:
    return Row(what, _amount(value, unit, detail), f"at most {limit:g} {unit}", value <= limit)


def at_least(what: str, value: float, limit: float, unit: str, detail: str = "") -> Row:
    return Row(what, _amount(value, unit, detail), f"at least {limit:g} {unit}", value >= limit)


def spread(ratios: Sequence[float]) -> str:
    return f"{min(ratios):.2f} to {max(ratios):.2f}"


def _amount(value: float, unit: str, detail: str) -> str:
    return f"{value:.{2 if abs(value) < 10 else 1}f} {unit}" + (f" ({detail})" if detail else "")


def markdown_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def markdown_table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(map(markdown_row, [heads, ["---"] * len(heads), *rows]))


def machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    cores = len(os.sched_getaffinity(0))
    return f"{processor}, {cores} cores, {memory:.0f} GiB, {system}, Linux {platform.release()}."
