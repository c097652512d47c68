"""Checks the CUDA adapter on a real GPU: kernel counts, and times within 5% of CUDA's events."""

import argparse
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import SkipTest

from devices import build_cuda_program, compare
from linking import ROOT
from luge_command import Luge
from running import run

NOTHING_CHECKED = 77


def need_gpu(program: Path) -> None:
    untraced = run([program], program.parent)
    if untraced.out.startswith("cudaGetDeviceCount"):
        raise SkipTest(f"there is no GPU that CUDA can use here ({untraced.out.strip()})")
    if untraced.status != 0:
        raise SkipTest(f"the program fails on this GPU without Luge ({(untraced.out + untraced.err).strip()})")


def check_run(luge: Luge, program: Path, crashes: bool) -> Iterator[tuple[bool, str]]:
    outcome = luge.run("record", "-q", program, *(["crash"] if crashes else []))
    if outcome.status != (-signal.SIGKILL if crashes else 0):
        yield False, f"the traced program ended with {outcome.status}:\n{outcome.out}{outcome.err}"
    else:
        yield from compare(luge, outcome.out)


def check(chosen_luge: Path | None, folder: Path) -> bool:
    static = build_cuda_program(folder, "static")
    need_gpu(static)
    if chosen_luge is None:
        subprocess.run([ROOT / "scripts/build"], stdout=sys.stderr, check=True)
    luge = Luge((chosen_luge or ROOT / "build/bin/luge").resolve(), folder)
    if not (luge.path.parents[1] / "lib/luge/libluge-cuda.so").exists():
        raise SkipTest("this Luge was built without the headers of CUDA and CUPTI; CUDA_HOME can name their toolkit")
    agrees = True
    for title, program, crashes in [("Static runtime", static, False),
                                    ("Shared runtime", build_cuda_program(folder, "shared"), False),
                                    ("Killed a second after its last kernel", static, True)]:
        print(title)
        for is_right, text in check_run(luge, program, crashes):
            print(f"  {'ok' if is_right else 'WRONG':6}{text}", flush=True)
            agrees &= is_right
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/check-gpu", description=__doc__)
    parser.add_argument("--luge", type=Path, help="use this program, and do not build one")
    options = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory(prefix="luge-check-gpu-") as folder:
            agrees = check(options.luge, Path(folder))
    except SkipTest as reason:
        print(f"Nothing was checked: {reason}.")
        return NOTHING_CHECKED
    print("The traces agree with CUDA's events." if agrees else "The traces do not agree with CUDA's events.")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
