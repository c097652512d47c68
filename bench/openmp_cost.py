"""What recording adds to an empty OpenMP construct on two threads, with each runtime."""

from functools import partial

from measuring import ROOT, Bench, install
from report import Row


def measure(bench: Bench) -> list[Row]:
    install("libomp-14-dev")
    count = str(bench.sizes.calls // 200)

    def construct_ns(runtime: str, construct: str, is_recorded: bool) -> float:
        recording = bench.recording("--kinds", "openmp") if is_recorded else []
        return float(bench.output([*recording, f"./{runtime}", construct, count]))

    rows = []
    for runtime, compiler in {"libomp": "clang", "libgomp": "gcc"}.items():
        bench.output([compiler, "-O2", "-fopenmp", ROOT / "bench/programs/openmp_loop.c", "-o", runtime])
        for construct in ("region", "barrier", "task"):
            ns = bench.medians({"plain": partial(construct_ns, runtime, construct, False),
                                "recorded": partial(construct_ns, runtime, construct, True)})
            rows.append(Row(f"An empty OpenMP {construct} on {runtime}, recorded and not",
                            f"{ns['recorded']:.0f} ns and {ns['plain']:.0f} ns"))
    return rows
