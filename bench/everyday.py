"""Four everyday programs from Debian, stripped as they come, each with some seconds of work or less."""

from measuring import WORKLOADS, Bench, Word


def commands(bench: Bench, repeats: int = 1) -> dict[str, list[Word]]:
    """The compiler's work is the same for any number of repeats."""
    bench.output(["g++", "-std=c++20", "-E", WORKLOADS / "templates.cpp", "-o", "templates.ii"])
    cc1plus = bench.output(["g++", "-print-prog-name=cc1plus"]).strip()
    queries: list[Word] = ["drop table if exists t", f".read '{WORKLOADS / 'queries.sql'}'"]
    return {
        "sqlite3": ["sqlite3", ":memory:", *queries * repeats],
        "lua5.4": ["lua5.4", "-e", f"for _ = 1, {repeats} do dofile('{WORKLOADS / 'strings.lua'}') end"],
        "python3": ["/usr/bin/python3", WORKLOADS / "words.py", str(15 * repeats)],
        "cc1plus": [cc1plus, "-quiet", "-std=c++20", "-O2", "-fpreprocessed", "templates.ii", "-o", "/dev/null"],
    }
