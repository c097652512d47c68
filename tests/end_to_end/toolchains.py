"""Decides whether a test of an optional feature can run here.

It looks for what the feature is built from, and never asks the build or Luge. Otherwise a feature that the build has
lost by mistake would have its tests skipped. Debian's locations are enough, since scripts/configure installs there.
"""

import os
import re
from pathlib import Path
from unittest import SkipTest

# For each feature, a Debian package and a pattern for one of its files under /usr.
PACKAGES = {
    "events": ("libpfm4-dev", "include/perfmon/pfmlib_perf_event.h"),
    "fortran": ("gfortran", "bin/gfortran"),
    "java": ("default-jdk-headless", "lib/jvm/default-java/include/jni.h"),
    "libc++": ("libc++-14-dev", "include/c++/v1/string"),
    "mpich": ("libmpich-dev", "lib/*/pkgconfig/mpich.pc"),
    "ompt": ("libomp-dev", "lib/llvm-*/lib/clang/*/include/omp-tools.h"),
    "opencl": ("opencl-c-headers", "include/CL/cl.h"),
    "openmpi": ("libopenmpi-dev", "lib/*/pkgconfig/ompi-c.pc"),
    "otf": ("libopen-trace-format-dev", "include/open-trace-format/otf.h"),
    "otf2": ("libotf2-trace-dev", "include/otf2/otf2.h"),
    "python": ("python3-dev", "bin/python3-config"),
    "rocpd": ("libsqlite3-dev", "include/sqlite3.h"),
    "sqlite": ("libsqlite3-dev", "include/sqlite3.h"),
}


def has_cuda_headers() -> bool:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    header = toolkit / "include/cuda.h"
    return (any((folder / "include/cupti_activity.h").exists() for folder in (toolkit, toolkit / "extras/CUPTI"))
            and header.exists() and bool(re.search(rb"#define CUDA_VERSION +1[23]\d{3}", header.read_bytes())))


def need_toolchain(feature: str) -> None:
    """Skips the test if this machine lacks what the feature is built from. Any other name needs nothing."""
    if feature == "cuda" and not has_cuda_headers():
        raise SkipTest("CUDA 12 or 13 is not installed with CUPTI; CUDA_HOME can name its toolkit")
    if feature in PACKAGES:
        package, pattern = PACKAGES[feature]
        if not any(Path("/usr").glob(pattern)):
            raise SkipTest(f"{package} is not installed")


def built(prefix: Path, feature: str, path: str) -> Path:
    """A file of an optional feature, which the build must have wherever it could have made it."""
    if not (prefix / path).exists():
        need_toolchain(feature)
        raise AssertionError(f"the build lacks {path}, though this machine has all that it needs")
    return prefix / path


def need_adapter(luge_program: Path, name: str) -> None:
    built(luge_program.resolve().parents[1], name, f"lib/luge/libluge-{name}.so")
