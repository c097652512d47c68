"""The time of one phase, with its start and its stop, in each language.

The programs time their own loops, so start-up is left out. The loop itself, and waiting for the recorder, are not.
"""

import json
import sys
from collections.abc import Callable, Mapping, Sequence

from measuring import ROOT, Bench, Word
from report import Row, at_most

PROGRAMS = ROOT / "bench/programs"


def measure(bench: Bench) -> list[Row]:
    phases = bench.sizes.calls
    prefix = bench.luge.parents[1]
    jar, packages = prefix / "share/java/luge.jar", prefix / "lib/python"
    clock_loop = bench.tiny_calls("clock")
    bench.output(["gcc", "-O2", f"-I{prefix}/include", PROGRAMS / "phase_loop.c", "-o", "phase_loop",
                  f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lluge"])

    def recorded_ns(command: Sequence[Word], count: int, env: Mapping[str, str] = {}) -> float:
        bench.remove("trace")
        result = float(bench.output([*command, str(count)], env)) / count
        rows = json.loads(bench.output([bench.luge, "stats", "--format", "json", "trace"]))["rows"]
        if [row["timed_calls"] for row in rows if (row["kind"], row["name"]) == ("phase", "step")] != [count]:
            raise RuntimeError(f"the trace of {command} lacks phases: {rows}")
        return result

    contestants: dict[str, Callable[[], float]] = {
        "idle": lambda: float(bench.output(["./phase_loop", str(phases)])) / phases,
        "clock": lambda: float(bench.output([clock_loop, "--clock", str(phases), "1"])) / phases,
        "C": lambda: recorded_ns([*bench.recording(), "./phase_loop"], phases),
    }
    if jar.exists():
        bench.output(["javac", "-cp", jar, "-d", ".", PROGRAMS / "PhaseLoop.java"])
        contestants["Java"] = lambda: recorded_ns(["java", "-cp", f"{jar}:.", "PhaseLoop"], phases // 2)
    if packages.exists():
        contestants["Python"] = lambda: recorded_ns([sys.executable, "-B", PROGRAMS / "phase_loop.py"], phases // 10,
                                                    {"PYTHONPATH": str(packages)})
    ns = bench.medians(contestants)

    def binding(language: str, limit: int) -> Row:
        what = f"A phase in {language} while recording, looked up by its name"
        return at_most(what, ns[language], limit, "ns") if language in ns else Row(what, "not built")

    return [
        at_most("A phase in C when nothing records", ns["idle"], 2, "ns"),
        at_most("A phase in C while recording, against two `rdtsc`", ns["C"] / ns["clock"], 1.5, "times",
                f"{ns['C']:.1f} ns and {ns['clock']:.1f} ns"),
        binding("Java", 150),
        binding("Python", 500),
    ]
