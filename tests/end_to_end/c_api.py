"""What the tests of luge.h share: a program that uses it, and the ways to record that."""

from collections import Counter
from pathlib import Path

from luge_command import Json, Luge
from running import Word, output_of, tool

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def link_flags(luge_program: Path) -> list[Word]:
    libraries = luge_program.resolve().parents[1] / "lib"
    return [f"-I{ROOT / 'include'}", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lluge"]


def build_api_program(luge_program: Path, folder: Path) -> Path:
    source = HERE / "programs/api.c"
    output_of([tool("gcc"), "-O2", "-pthread", source, "-o", "api", *link_flags(luge_program)], folder)
    return folder / "api"


def own_rows(luge: Luge, *arguments: Word) -> list[Json]:
    """The rows of `calls` that the program has reported itself."""
    return [row for row in luge.ask("calls", *arguments)["rows"] if row["kind"] not in ("function", "library", "luge")]


def own_calls(luge: Luge, *arguments: Word) -> Counter[str]:
    calls: Counter[str] = Counter()
    for row in luge.rows(*arguments):
        if row["kind"] not in ("function", "library"):
            calls[row["name"]] += row["calls"]
    return calls
