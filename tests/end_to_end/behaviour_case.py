"""A behaviour case: one small C or C++ program whose opening comment says what its trace must hold.

    // case: What the program does.
    // calls: NAME=COUNT ...         Calls of each function. A count that varies is printed by the program
                                     on standard error, as `calls: NAME=COUNT`.
    // paths: main;a;b=COUNT ...     Calls on each path. A `*` stands for any frames.
    // paths-all: ...                The same, checked only with --all, because a function is hot and tiny.
    // may-skip: NAME ...            Too small to patch. Accepted only if `luge inspect` gives a reason.
    // exit: STATUS                  As a shell reports it. The default is 0.
    // flags: ...                    For the compiler. {cases} is the folder of the cases.
    // library: yes | c              The file is also built as libcase.so, with CASE_LIBRARY=1; `c`: as C.
    // second-library: yes           And as libother.so, with CASE_LIBRARY=2.
    // library-flags: ...            For the libraries alone.
    // builds: NAME ...              In place of the common builds of builds.py.
    // also: NAME ...                Further builds.
    // env: NAME=VALUE ...           {folder} is where the program is built.
    // record: ...                   Options for `luge record`.
    // needs: FLAG ...               Of the processor, as in /proc/cpuinfo.

A key may be repeated to continue its list.
"""

import re
from pathlib import Path

from builds import COMMON_BUILDS, Build
from running import Word, output_of, tool

CASES = Path(__file__).resolve().parent / "cases"
KEYS = set(re.findall(r"^    // ([\w-]+):", __doc__, re.M))


class Case:
    def __init__(self, source: Path):
        self.source = source
        self.name = source.stem
        self._header: dict[str, list[str]] = {key: [] for key in KEYS}
        for key, words in re.findall(r"^// ([a-z-]+):(.*)$", source.read_text(), re.M):
            assert key in KEYS, f"{source.name} has the unknown key '{key}'"
            self._header[key] += words.split()

    def __getitem__(self, key: str) -> list[str]:
        return [word.replace("{cases}", str(CASES)) for word in self._header[key]]

    def builds(self) -> list[str]:
        return (self["builds"] or list(COMMON_BUILDS)) + self["also"]

    def environment(self, build: Build, folder: Path) -> dict[str, str]:
        pairs = (word.replace("{folder}", str(folder)).split("=", 1) for word in self["env"])
        return {name: value for name, value in pairs} | build.env

    def compile(self, build: Build, folder: Path) -> Path:
        """Builds the program and its libraries in the folder."""
        flags = self["flags"] + build.flags.split()
        if self["library"]:
            self._compile_library(build, folder, flags, "libcase.so", 1)
        if self["second-library"]:
            self._compile_library(build, folder, flags, "libother.so", 2)

        program = folder / "prog"
        command = [*self._compiler(build, self.source.suffix == ".cpp"), "-o", program]
        command += ["-L.", "-Wl,-rpath,$ORIGIN", *flags]
        if build.profile_guided:
            output_of([*command, "-fprofile-generate=profile"], folder)
            output_of([program], folder)
            if build.compiler == "clang":
                output_of([tool("llvm-profdata"), "merge", "-o", "profile/default.profdata", "profile"], folder)
            command.append("-fprofile-use=profile")
        output_of(command, folder)
        return program

    def _compile_library(self, build: Build, folder: Path, flags: list[str], name: str, number: int) -> None:
        command = self._compiler(build, self.source.suffix == ".cpp" and self["library"] != ["c"])
        command += [flag for flag in flags if flag not in ("-lcase", "-fno-pie", "-no-pie")]
        command += [f"-DCASE_LIBRARY={number}", "-fPIC", "-shared", "-o", name, *self["library-flags"]]
        output_of(command, folder)

    def _compiler(self, build: Build, is_cxx: bool) -> list[Word]:
        start = [tool(build.cxx_compiler), "-std=c++17"] if is_cxx else [tool(build.compiler), "-x", "c"]
        return [*start, "-O2", "-w", self.source]


def all_cases() -> list[Case]:
    return [Case(path) for path in sorted(CASES.iterdir()) if path.suffix in (".c", ".cpp")]
