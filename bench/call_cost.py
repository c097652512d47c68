"""The time that a tracer adds to a call: a traced loop's time less the untraced loop's, per call.

The program times its own loop, so start-up is left out. Waiting for the recorder is not.
"""

import statistics
from collections.abc import Mapping, Sequence

from measuring import Bench, Word
from report import Row, at_least, at_most, spread

XRAY_FDR = {
    "XRAY_OPTIONS": "patch_premain=true xray_mode=xray-fdr",
    "XRAY_FDR_OPTIONS": "func_duration_threshold_us=0",
}
XRAY_BASIC = {
    "XRAY_OPTIONS": "patch_premain=true xray_mode=xray-basic",
    "XRAY_BASIC_OPTIONS": "func_duration_threshold_us=0",
}


def measure(bench: Bench) -> list[Row]:
    calls = bench.sizes.calls
    plain = bench.tiny_calls("plain")
    profiled = bench.tiny_calls("profiled", "gcc", "-pg")
    sleds = bench.tiny_calls("sleds", "clang", "-fxray-instrument", "-fxray-instruction-threshold=1", "-DXRAY")

    def loop_ns(command: Sequence[Word], count: int = calls, threads: int = 1,
                env: Mapping[str, str] = {}) -> float:
        return float(bench.output([*command, str(count), str(threads)], env)) / count

    def luge(*options: str, threads: int = 1) -> float:
        result = loop_ns([*bench.recording(*options), plain], threads=threads)
        [tiny] = [row for row in bench.functions() if row["name"] == "tiny"]
        if tiny["timed_calls" if options else "calls"] != calls * threads:
            raise RuntimeError(f"the trace lacks calls: {tiny}")
        return result

    def peer(command: Sequence[Word], count: int = calls, env: Mapping[str, str] = {}, threads: int = 1) -> float:
        result = loop_ns(command, count, threads, env)
        # A peer that traced nothing would look fast. XRay's flight recorder keeps the least: over 1 MB.
        if (written := bench.bytes_in("peer*")) < 1_000_000:
            raise RuntimeError(f"{command} wrote only {written} bytes")
        bench.remove("peer*")
        return result

    def xray(env: Mapping[str, str], count: int) -> float:
        return peer([sleds], count, {**env, "XRAY_OPTIONS": f"{env['XRAY_OPTIONS']} xray_logfile_base=peer"})

    uftrace = ["uftrace", "record", "--no-libcall", "--no-event", "-d", "peer"]
    ns = bench.medians({
        "untraced": lambda: loop_ns([plain]),
        "clock": lambda: loop_ns([plain, "--clock"]),
        "timed": lambda: luge("--all"),
        "counted": luge,
        "untraced twice": lambda: loop_ns([plain], threads=2),
        "timed twice": lambda: luge("--all", threads=2),
        "uftrace twice": lambda: peer([*uftrace, profiled], threads=2),
        "uftrace `-pg`": lambda: peer([*uftrace, profiled]),
        "uftrace `-P .`": lambda: peer([*uftrace, "-P", ".", plain]),
        "XRay, FDR mode": lambda: xray(XRAY_FDR, calls),
        "XRay, basic mode": lambda: xray(XRAY_BASIC, calls // 10),  # it is slow, and writes 64 bytes a call
    })
    added = {name: value - ns["untraced"] for name, value in ns.items()}
    timed, clock, twice = added["timed"], ns["clock"], ns["timed twice"] - ns["untraced twice"]
    peer_twice = ns["uftrace twice"] - ns["untraced twice"]
    return [
        at_most(f"Time added per timed call, {calls:,} calls, against two `rdtsc`", timed / clock, 1.3, "times",
                f"{timed:.1f} ns and {clock:.1f} ns"),
        Row("Time added per call by default, which demotes the function", f"{added['counted']:.1f} ns"),
        at_least("Time added by uftrace `-pg`, against Luge's", added["uftrace `-pg`"] / timed, 4, "times",
                 f"{added['uftrace `-pg`']:.0f} ns"),
        at_least("The same with two busy threads on two cores, which the recorders share", peer_twice / twice, 3,
                 "times", f"{peer_twice:.0f} ns and {twice:.1f} ns"),
        *(Row(f"Time added by {name}, against Luge's", f"{added[name] / timed:.2f} times ({added[name]:.0f} ns)")
          for name in ("uftrace `-P .`", "XRay, FDR mode", "XRay, basic mode")),
    ]


def measure_sustained(bench: Bench) -> list[Row]:
    calls, program = bench.sizes.long_runs[1], bench.tiny_calls("plain")

    def loop_ns(command: Sequence[Word], count: int) -> float:
        return float(bench.output([*command, str(count), "1"])) / count

    def added() -> float:
        traced = loop_ns([*bench.recording("--all"), program], calls)
        if (timed := [row["timed_calls"] for row in bench.functions() if row["name"] == "tiny"]) != [calls]:
            raise RuntimeError(f"the trace has {timed} calls")
        return traced - loop_ns([program], calls // 10)

    clock, ratios = bench.with_rounds(2).ratios(lambda: loop_ns([program, "--clock"], calls // 10), added)
    return [at_most(f"Time added per timed call, {calls:,} calls, against two `rdtsc`", statistics.median(ratios),
                    1.15, "times", f"{spread(ratios)}; the clock takes {clock:.1f} ns")]
