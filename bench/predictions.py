"""Whether `luge causal` predicts what a speed-up really gains, beside Coz; and how long it takes."""

import json
import os
import re
import shutil
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from measuring import ROOT, WORKLOADS, Bench, Word, install
from report import Row, at_least, at_most

SOURCE = ROOT / "bench/programs/bottlenecks.c"
SPEEDUPS = 25, 50, 100
CLOSE_POINTS = 5
TIED_POINTS = 1

Case = tuple[str, int]  # a function, and by how many percent it is faster
Gains = Mapping[Case, float]


@dataclass(frozen=True)
class Program:
    what: str
    command: Sequence[str]
    functions: Sequence[str]
    launcher: Sequence[str] = ()
    is_one_process: bool = True

    def cases(self) -> list[Case]:
        return [(function, speedup) for function in self.functions for speedup in SPEEDUPS]


PROGRAMS = [
    Program("unequal threads that join", ["./bottlenecks", "join"], ["heavy", "light", "finish"]),
    Program("a pipeline with bounded queues", ["./bottlenecks", "pipeline"], ["parse", "transform", "emit"]),
    Program("a contended lock", ["./bottlenecks", "lock"], ["prepare", "update"]),
    Program("a barrier loop", ["./bottlenecks", "barrier"], ["solve", "assemble", "reduce"]),
    Program("a thread pool", ["./bottlenecks", "pool"], ["parse", "heavy", "light"]),
    Program("more threads than cores", ["./bottlenecks", "crowd"], ["heavy", "light"]),
    Program("two processes and their pipes", ["./bottlenecks", "pipes"], ["prepare", "solve", "light"],
            is_one_process=False),
    Program("MPI ranks", ["./bottlenecks_mpi", "ranks"], ["solve", "assemble", "reduce"],
            ["mpiexec.mpich", "-localhost", "127.0.0.1", "-n", "2"], is_one_process=False),
    Program("a parallel build", ["make", "-s", "-j2", "-f", "bottlenecks.mk"], ["prepare", "heavy", "light", "finish"],
            is_one_process=False),
]


def on_two_cores(command: Sequence[Word]) -> list[Word]:
    """So that the shapes are the same on any machine."""
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2])), *command]


def measured_gains(bench: Bench, program: Program) -> Gains:
    def seconds(faster: str) -> float:
        return bench.timed(on_two_cores([*program.launcher, *program.command]), {"FASTER": faster})[0]

    names = {case: f"{case[0]} {case[1]}" for case in program.cases()}
    medians = bench.medians({name: partial(seconds, name) for name in ["nothing 0", *names.values()]})
    return {case: 100 * (1 - medians[name] / medians["nothing 0"]) for case, name in names.items()}


def luges_gains(bench: Bench, program: Program) -> tuple[Gains, float]:
    """With the seconds that it took to record and to answer."""
    bench.output([*program.launcher, *bench.recording(), *program.command])  # fills the cache of plans
    recording = bench.seconds(on_two_cores([*program.launcher, *bench.recording(), *program.command]))
    answering, answer = bench.timed([bench.luge, "causal", "--format", "json", "trace"])
    curves = {row["name"]: row["curve"] for row in json.loads(answer.stdout)["rows"]}
    return {(function, point["speedup_percent"]): point["gain_percent"] for function in program.functions
            for point in curves[function] if point["speedup_percent"] in SPEEDUPS}, recording + answering


def cozs_gains(bench: Bench, program: Program) -> tuple[Gains, float]:
    """One experiment over a whole run for each case, which is the least that Coz needs."""
    lines = SOURCE.read_text().splitlines()
    seconds = 0.0

    def duration(function: str, speedup: int) -> int:
        nonlocal seconds
        bench.remove("profile.coz")
        line = f"{SOURCE.name}:{lines.index(f'WORK({function})') + 1}"
        seconds += bench.seconds(on_two_cores(["coz", "run", "--end-to-end", "--fixed-line", line, "--fixed-speedup",
                                               str(speedup), "---", *program.command]))
        return int(re.findall(r"^experiment\t.*\tduration=(\d+)", (bench.folder / "profile.coz").read_text(), re.M)[0])

    baselines = {function: duration(function, 0) for function in program.functions}
    return {case: 100 * (1 - duration(*case) / baselines[case[0]]) for case in program.cases()}, seconds


def errors_of(predicted: Gains, measured: Gains) -> list[float]:
    return [abs(predicted[case] - gain) for case, gain in measured.items()]


def finds_the_best(program: Program, predicted: Gains, measured: Gains) -> bool:
    def worth(gains: Gains, function: str) -> float:
        return statistics.mean(gains[function, speedup] for speedup in SPEEDUPS)

    chosen = max(program.functions, key=partial(worth, predicted))
    return worth(measured, chosen) >= max(worth(measured, function) for function in program.functions) - TIED_POINTS


def summary(errors: Sequence[float], seconds: float) -> str:
    return f"{statistics.mean(errors):.1f} and {max(errors):.1f} points in {seconds:.1f} s"


def measure_accuracy(bench: Bench) -> list[Row]:
    install("coz-profiler", "libmpich-dev", "make")
    # Coz reads no newer debug information.
    bench.output(["gcc", "-O2", "-gdwarf-4", "-gno-variable-location-views", "-pthread", SOURCE, "-o", "bottlenecks"])
    bench.output(["mpicc.mpich", "-O2", "-pthread", "-DWITH_MPI", SOURCE, "-o", "bottlenecks_mpi"])
    shutil.copy(SOURCE.with_suffix(".mk"), bench.folder)
    rows, all_errors, all_of_coz, best = [], [], [], 0
    for program in PROGRAMS:
        measured = measured_gains(bench, program)
        predicted, seconds = luges_gains(bench, program)
        all_errors += errors_of(predicted, measured)
        best += finds_the_best(program, predicted, measured)
        beside = "Coz follows one process"
        if program.is_one_process:
            of_coz, cozs_seconds = cozs_gains(bench, program)
            all_of_coz += errors_of(of_coz, measured)
            beside = "Coz: " + summary(errors_of(of_coz, measured), cozs_seconds)
        rows.append(Row(f"Mean and greatest error of `causal`, {program.what}",
                        f"{summary(errors_of(predicted, measured), seconds)} ({beside})"))

    def close(errors: Sequence[float]) -> int:
        return sum(error <= CLOSE_POINTS for error in errors)

    return [*rows,
            at_least(f"Predictions within {CLOSE_POINTS} points of the measured gain",
                     100 * close(all_errors) / len(all_errors), 90, "%",
                     f"{close(all_errors)} of {len(all_errors)}; Coz: {close(all_of_coz)} of {len(all_of_coz)}"),
            Row("Programs whose best candidate is the true one", f"{best} of {len(PROGRAMS)}", "all",
                best == len(PROGRAMS))]


def measure_speed(bench: Bench) -> list[Row]:
    bench.output(["gcc", "-O2", "-pthread", WORKLOADS / "slow_requests.c", "-o", "slow_requests"])
    bench.output(["gcc", "-O2", "-pthread", SOURCE, "-o", "bottlenecks"])
    recordings: dict[str, tuple[list[str], list[Word]]] = {
        "a pipeline": ([], ["./bottlenecks", "pipeline"]),
        "`slow_requests`": ([], ["./slow_requests"]),
        "`slow_requests` with `--all`": (["--all"], ["./slow_requests"]),
        "lua5.4": ([], ["lua5.4", WORKLOADS / "strings.lua"]),
    }

    def uncached(command: str) -> float:
        bench.remove("trace/*.luge-index")
        return bench.seconds([bench.luge, command, "trace"])

    rows = []
    for what, (options, command) in recordings.items():
        bench.output([*bench.recording(*options), *command])
        seconds = bench.medians({name: partial(uncached, name) for name in ("stats", "causal")})
        rows.append(at_most(f"Time of `causal` against `stats`, {what}", seconds["causal"] / seconds["stats"], 10,
                            "times", f"{seconds['causal']:.3f} s and {seconds['stats']:.3f} s"))
    return rows
