"""Options and fixtures of the end-to-end tests."""

import os
import resource
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("luge_command", "running")

from luge_command import Luge  # noqa: E402
from running import output_of, tool  # noqa: E402

HERE = Path(__file__).resolve().parent


def pytest_addoption(parser):
    parser.addoption("--luge", type=Path, default=HERE.parents[1] / "build/bin/luge", help="the program")
    parser.addoption("--piece", default="1/1", metavar="K/N", help="run every Nth test, from the Kth")
    parser.addoption("--long", action="store_true", default=bool(os.environ.get("LUGE_LONG_TESTS")),
                     help="run every behaviour case in every build and mode, and 1,000 kills")


def pytest_configure(config):
    # Plans are cached in the build folder, so tests neither fill nor depend on the user's cache. Nor
    # do they ask the user's servers for debug files.
    os.environ["XDG_CACHE_HOME"] = str(config.getoption("luge").resolve().parents[1] / "test-cache")
    os.environ.pop("DEBUGINFOD_URLS", None)
    os.environ.pop("LUGE_CONFIG", None)
    # Many programs here crash on purpose.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


def pytest_collection_modifyitems(config, items):
    piece, pieces = map(int, config.getoption("piece").split("/"))
    items[:] = items[piece - 1::pieces]


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory(prefix="luge-test-") as path:
        yield Path(path).resolve()


@pytest.fixture
def luge(request, folder):
    return Luge(request.config.getoption("luge").resolve(), folder)


@pytest.fixture
def build(folder):
    """Compiles a file of programs/ into the test's folder."""
    def compile_program(source, *flags, output=None):
        binary = folder / (output or Path(source).stem)
        compiler = tool("g++" if source.endswith(".cpp") else "gcc")
        output_of([compiler, "-O2", "-pthread", HERE / "programs" / source, "-o", binary, *flags], folder)
        return binary
    return compile_program
