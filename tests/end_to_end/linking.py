"""Makes programs that use Luge's libraries, in each language, and reads back what they have recorded."""

from dataclasses import dataclass
from pathlib import Path

from luge_command import Json, Luge
from running import Word, output_of, tool
from toolchains import built

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/end_to_end/programs"
# A JVM that starts quickly, and stops at a wrong use of JNI.
JVM_OPTIONS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xshare:auto", "-Xcheck:jni"]


@dataclass(frozen=True)
class Linker:
    """Its methods return the command that runs the program."""

    luge: Luge

    @property
    def prefix(self) -> Path:
        return self.luge.path.parents[1]

    def built(self, feature: str, path: str) -> Path:
        return built(self.prefix, feature, path)

    def compile(self, compiler: str, source: Path, *flags: Word) -> list[Word]:
        binary, libraries = self.luge.folder / source.stem, self.prefix / "lib"
        output_of([tool(compiler), "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{self.prefix}/include", source,
                   "-o", binary, f"-L{libraries}", f"-Wl,-rpath,{libraries}", *flags], self.luge.folder)
        return [binary]

    def fortran(self, source: Path, *flags: Word) -> list[Word]:
        return self.compile("gfortran", source, *flags, self.built("fortran", "lib/libluge_fortran.a"), "-lluge")

    def java(self, source: Path, jar: Path | None = None, *options: str) -> list[Word]:
        jar = jar or self.built("java", "share/java/luge.jar")
        output_of([tool("javac"), *(f"-J{option}" for option in JVM_OPTIONS[:2]), "-encoding", "UTF-8", "-cp", jar,
                   "-d", "classes", source], self.luge.folder)
        return [tool("java"), *JVM_OPTIONS, *options, "-cp", f"{jar}:classes", source.stem]

    def python(self, *arguments: Word) -> list[Word]:
        packages = self.built("python", "lib/python/luge/_luge.abi3.so").parents[1]
        return ["env", f"PYTHONPATH={packages}", tool("python3"), "-B", "-X", "dev", *arguments]

    def by_suffix(self, source: Path) -> list[Word]:
        if source.suffix == ".cpp":
            return self.compile("g++", source, "-std=c++11", "-pedantic", "-Wshadow", "-lluge")
        if source.suffix == ".f90":
            return self.fortran(source, "-fopenmp")
        return self.java(source) if source.suffix == ".java" else self.python(source)


def events(luge: Luge, *arguments: Word) -> list[Json]:
    """All that the program has recorded itself, in order."""
    rows: list[Json] = luge.ask("calls", "--limit", "0", "--kinds", "phase,custom,typed,counter", *arguments)["rows"]
    rows = [row for row in rows if row["module"] != "process"]
    for row in rows:
        row["args"] = row["args"] or {}
        if row["role"] == "call":
            row["args"].pop("thread", None)  # where a range started, which differs from run to run
    return rows


def thread_names(luge: Luge, *arguments: Word) -> dict[int, str]:
    processes = luge.ask("info", *arguments)["processes"]
    return {thread["tid"]: thread["name"] for process in processes for thread in process["threads"]}


def lies_within(inner: Json, outer: Json) -> bool:
    start: int = inner["start_ns"] - outer["start_ns"]
    return bool(0 <= start and start + (inner["duration_ns"] or 0) <= outer["duration_ns"])
