"""--args on random signatures, against what the program itself prints. A value may be unknown, but never wrong."""

import re
from collections import defaultdict

import pytest

from running import SEED, output_of, tool
from signatures import FUNCTIONS, c_program, fortran_program, rust_program

# The source's name, how to make it, and the flags.
COMPILERS = {
    "gcc": ("p.c", lambda seed: c_program(seed, False), ["-w"]),
    "clang": ("p.c", lambda seed: c_program(seed, False), ["-w"]),
    "clang-19": ("p.c", lambda seed: c_program(seed, False), ["-w"]),
    "g++": ("p.cpp", lambda seed: c_program(seed, True), ["-w"]),
    "clang++": ("p.cpp", lambda seed: c_program(seed, True), ["-w"]),
    "gfortran": ("p.f90", fortran_program, ["-fno-inline", "-ffree-line-length-none"]),
    "rustc": ("p.rs", rust_program, []),
}


def is_same(recorded, printed):
    if isinstance(recorded, str):
        return recorded.rstrip() == printed
    return recorded == pytest.approx(float(printed), 1e-7)


def is_same_exactly(recorded, printed):
    return recorded == int(printed) if re.fullmatch(r"-?\d+", printed) else is_same(recorded, printed)


def is_left_out_of_dwarf(folder, function, key):
    """clang leaves out an unused parameter that it passes by a hidden reference."""
    entries = output_of([tool("readelf"), "--debug-dump=info", "p"], folder).split("DW_TAG_subprogram")
    names = [re.findall(r"DW_AT_name.* (\w+)$", entry, re.MULTILINE) for entry in entries]
    own = [name for each in names if each[:1] == [function] for name in each]
    parameter = re.match(r"a\d+", key)
    return bool(own and parameter) and parameter[0] not in own


@pytest.mark.parametrize("level", [0, 2])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_no_value_is_wrong(request, luge, folder, compiler, level):
    source, generate, flags = COMPILERS[compiler]
    for seed in range(SEED, SEED + (20 if request.config.getoption("long") else 1)):
        (folder / source).write_text(generate(2 * seed + level // 2))
        optimisation = f"-Copt-level={level}" if compiler == "rustc" else f"-O{level}"
        output_of([tool(compiler), "-g", optimisation, *flags, source, "-o", "p"], folder)
        globs = [f"{scope}f[0-9]{more}" for scope in ("", "*::") for more in ("", "[0-9]")]
        truth = defaultdict(dict)
        for line in luge.record(*(f"--args={glob}" for glob in globs), "./p").splitlines():
            function, key, value = line.split()
            truth[function][key] = value

        seen, wrong, known, in_all = set(), [], 0, 0
        for row in luge.ask("calls", *(f"--only={glob}" for glob in globs))["rows"]:
            function = re.search(r"\bf\d+", row["name"])[0]
            seen.add(function)
            values = row["args"]
            for key, printed in truth[function].items():
                # What has no value of its own is part of something unknown, or of something shown as its address.
                whole = max((each for each in values if re.match(re.escape(each) + r"($|[.\[])", key)), default=None)
                if whole is None and is_left_out_of_dwarf(folder, function, key):
                    continue
                if whole is None or (whole == key and values[key] is not None
                                     and not is_same_exactly(values[key], printed)):
                    wrong.append((function, key, values.get(key, "missing"), printed))
                in_all += 1
                known += whole is not None and values[whole] is not None
        print(f"seed {seed}: {known} of {in_all} values are known")
        assert not wrong, "\n".join(map(str, wrong))
        assert len(seen) == FUNCTIONS
        assert known >= (0.85 if level == 0 else 0.5) * in_all


def test_a_real_number_in_a_wrapper_of_rusts_is_not_read_from_the_wrong_register(luge, folder):
    (folder / "p.rs").write_text("""
        #[repr(C)] struct Metres { value: f64 }
        fn height(scale: f64) -> Metres { let result = Metres { value: scale * 2.0 }; println!("{}", scale); result }
        fn main() { println!("{}", height(1.25).value) }""")
    output_of([tool("rustc"), "-g", "p.rs", "-o", "p"], folder)
    luge.record("--args", "*::height", "./p")
    [call] = luge.ask("calls", "--only", "*::height")["rows"]
    assert call["args"] in ({"scale": 1.25, "result.value": known} for known in (2.5, None))
