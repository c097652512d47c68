"""The ways in which the behaviour cases are compiled and run."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Build:
    compiler: str  # gcc or clang
    flags: str = ""
    strip: bool = False
    profile_guided: bool = False
    env: dict[str, str] = field(default_factory=dict)
    record: tuple[str, ...] = ()  # options for `luge record`

    @property
    def cxx_compiler(self) -> str:
        return {"gcc": "g++", "clang": "clang++"}[self.compiler]


XRAY = "-fxray-instrument -fxray-instruction-threshold=1"
STATIC_UNWINDER = "-static-libgcc -static-libstdc++"
FORTIFY = "-D_FORTIFY_SOURCE=2"

# Every case runs in these, unless its `builds:` line names others.
COMMON_BUILDS = {
    "gcc": Build("gcc"),
    "clang": Build("clang"),
    "no-pie": Build("gcc", "-fno-pie -no-pie -fcf-protection"),
    "O0": Build("gcc", "-O0"),
    "patchable": Build("gcc", "-fpatchable-function-entry=5"),
    "xray": Build("clang", XRAY, record=("--only", "*")),  # also the assembly, which has no sleds
}

# A case asks for these in its `also:` line.
SPECIAL_BUILDS = {
    "stripped": Build("gcc", strip=True),
    "clang-stripped": Build("clang", strip=True),
    "static-libgcc": Build("gcc", STATIC_UNWINDER),
    "static-libgcc-stripped": Build("gcc", STATIC_UNWINDER, strip=True),
    "fortify": Build("gcc", FORTIFY),
    "clang-fortify": Build("clang", FORTIFY),
    "exceptions": Build("gcc", "-fexceptions"),
    "bind-now": Build("gcc", "-Wl,-z,now"),
    "ibt-plt": Build("gcc", "-fcf-protection -Wl,-z,ibtplt"),
    "no-plt": Build("gcc", "-fno-plt"),
    "no-rseq": Build("gcc", env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}),
    "pg": Build("gcc", "-pg"),
    "fentry": Build("gcc", "-pg -mfentry -fno-pie -no-pie"),
    "clang-pg": Build("clang", "-pg"),
    "patchable-before": Build("gcc", "-fpatchable-function-entry=7,2"),
    "clang-patchable": Build("clang", "-fpatchable-function-entry=5"),
    "xray-no-runtime": Build("clang", f"{XRAY} -fnoxray-link-deps"),
    "xray-stripped": Build("clang", XRAY, strip=True),
    "xray-entry-only": Build("clang", f"{XRAY} -fxray-instrumentation-bundle=function-entry"),
    "xray-exit-only": Build("clang", f"{XRAY} -fxray-instrumentation-bundle=function-exit"),
    "xray-endbr": Build("clang", f"{XRAY} -fcf-protection"),
}
for prefix, compiler in ("", "gcc"), ("clang-", "clang"):
    SPECIAL_BUILDS |= {
        f"{prefix}O3": Build(compiler, "-O3"),
        f"{prefix}Os": Build(compiler, "-Os"),
        f"{prefix}lto": Build(compiler, "-flto"),
        f"{prefix}pgo": Build(compiler, profile_guided=True),
        f"{prefix}asan": Build(compiler, "-fsanitize=address"),
        f"{prefix}ubsan": Build(compiler, "-fsanitize=undefined"),
        f"{prefix}tsan": Build(compiler, "-fsanitize=thread"),
        f"{prefix}instrumented": Build(compiler, "-finstrument-functions"),
    }

BUILDS = COMMON_BUILDS | SPECIAL_BUILDS
