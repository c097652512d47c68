"""Makes programs with random signatures in C, C++, Fortran and Rust.

Each function `fN` is called once. The program prints `fN KEY VALUE` for every scalar of its arguments and its result.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass

FUNCTIONS = 40


@dataclass(frozen=True)
class Type:
    name: str
    sort: str = ""  # of a scalar: `signed`, `unsigned`, `boolean`, `real` or `text`
    bits: int = 0
    fields: tuple[tuple[str, "Type"], ...] = ()  # by how they are reached, as in `.m0` or `[1]`

    def leaves(self, key: str) -> Iterator[tuple[str, "Type"]]:
        if self.sort:
            yield key, self
        for step, field in self.fields:
            yield from field.leaves(key + step)


def value_for(scalar: Type, chance: random.Random) -> str:
    if scalar.sort == "real":
        return str(chance.randrange(-4000, 4000) / 8)
    if scalar.sort == "text":
        return "".join(chance.choices("abcdefgh", k=chance.randrange(1, 24)))
    if scalar.sort == "boolean":
        return str(chance.randrange(2))
    half = 1 << min(scalar.bits, 63) - 1
    return str(chance.randrange(1 - half, half) if scalar.sort == "signed" else chance.randrange(2 * half))


C_SCALARS = [Type("signed char", "signed", 8), Type("unsigned short", "unsigned", 16), Type("int", "signed", 32),
             Type("long", "signed", 64), Type("unsigned long", "unsigned", 64), Type("bool", "boolean"),
             Type("float", "real"), Type("double", "real"), Type("const char*", "text")]
C_WIDE = [Type("long double", "real"), Type("__int128", "signed", 128)]


def c_record(name: str, known: list[Type], is_cpp: bool, chance: random.Random) -> tuple[Type, str]:
    fields: list[tuple[str, Type]] = []
    lines = []
    for index in range(chance.choice([0, 1, 2, 2, 2, 3, 4] if is_cpp else [1, 2, 2, 2, 3, 4])):
        own = chance.choice(3 * C_SCALARS + C_WIDE + [each for each in known if len(each.fields) < 3][:3])
        if own.sort == "signed" and own.bits == 32 and chance.random() < 0.6:
            own = Type("int", "signed", chance.randrange(2, 20))
            lines.append(f"int m{index} : {own.bits};")
        elif own.name in ("float", "unsigned short") and chance.random() < 0.4:
            lines.append(f"{own.name} m{index}[2];")
            own = Type("", fields=(("[0]", own), ("[1]", own)))
        else:
            lines.append(f"{own.name} m{index};")
        fields.append((f".m{index}", own))
    has_only_scalars = all(own.sort for _, own in fields)
    packing = "__attribute__((packed))" if has_only_scalars and chance.random() < 0.25 else ""
    if is_cpp and not packing and chance.random() < 0.25:
        lines.append(chance.choice([f"~{name}() {{ touched = 1; }}", f"~{name}() = default;", "void f() {}"]))
    return Type(name, fields=tuple(fields)), f"typedef struct {packing} {name} {{ {' '.join(lines)} }} {name};"


def c_program(seed: int, is_cpp: bool) -> str:
    chance = random.Random(seed)
    lines = ["#include <stdbool.h>", "#include <stdio.h>", "volatile int touched;"]
    records: list[Type] = []
    for index in range(16):
        record, definition = c_record(f"S{index}", records, is_cpp, chance)
        records.append(record)
        lines.append(definition)
    types = 2 * C_SCALARS + C_WIDE + records

    def made(name: str, own: Type) -> list[str]:
        """Through volatile variables, so that the compiler does not know the values."""
        made_lines = [f"{own.name} {name};"]
        for key, leaf in own.leaves(name):
            value = value_for(leaf, chance)
            literal = f'"{value}"' if leaf.sort == "text" else value
            made_lines.append(f"{{ {leaf.name} volatile v = {literal}; {key} = v; }}")
        return made_lines

    def printed(function: str, name: str, own: Type) -> list[str]:
        forms = {"text": '%s\\n", ', "real": '%Lg\\n", (long double)'}
        return [f'printf("{function} {key} ' + forms.get(leaf.sort, '%lld\\n", (long long)').replace("%Lg", "%.9Lg")
                + f"{key});" for key, leaf in own.leaves(name)]

    calls = []
    for number in range(FUNCTIONS):
        function, result = f"f{number}", chance.choice(types)
        parameters = [(f"a{index}", chance.choice(types)) for index in range(chance.randrange(1, 13))]
        is_used = [chance.random() < 0.9 for _ in parameters]
        lines.append(f"{'static' if chance.random() < 0.3 else ''} __attribute__((noinline)) {result.name} {function}("
                     + ", ".join(f"{own.name} {name}" for name, own in parameters) + ") {")
        calls.append("{")
        for (name, own), used in zip(parameters, is_used):
            calls += made(name, own)
            (lines if used else calls).extend(printed(function, name, own))
        lines.append("touched = 1;")  # a function with no effect is not called
        lines += [*made("result", result), *printed(function, "result", result), "return result; }"]
        call = f"{function}({', '.join(name for name, _ in parameters)});"
        if chance.random() < 0.8:
            calls += [f"{result.name} result = {call}", *printed(function, "result", result), "}"]
        else:
            calls += [call, "}"]
    return "\n".join([*lines, "int main(void) {", *calls, "}", ""])


RUST_SCALARS = [Type("i8", "signed", 8), Type("u16", "unsigned", 16), Type("i32", "signed", 32),
                Type("u64", "unsigned", 64), Type("i128", "signed", 128), Type("bool", "boolean"), Type("f32", "real"),
                Type("f64", "real"), Type("&'static str", "text"), Type("String", "text")]


def rust_program(seed: int) -> str:
    chance = random.Random(seed)
    lines = ["#![allow(warnings)]", "fn hide<T>(v: T) -> T {",
             "let v = std::mem::ManuallyDrop::new(v); unsafe { std::ptr::read_volatile(&*v) } }"]
    types = 2 * RUST_SCALARS
    for index in range(14):
        fields = [chance.choice(RUST_SCALARS) for _ in range(chance.randrange(1, 4))]
        if index % 5 == 0:
            own = chance.choice(RUST_SCALARS[:4] + RUST_SCALARS[6:8])
            elements = tuple((f"[{n}]", own) for n in range(len(fields)))
            types.append(Type(f"[{own.name}; {len(fields)}]", fields=elements))
            continue
        lines.append(f"{'#[repr(C)]' if chance.random() < 0.3 else ''} struct S{index} {{"
                     + ", ".join(f"m{n}: {own.name}" for n, own in enumerate(fields)) + "}")
        types.append(Type(f"S{index}", fields=tuple((f".m{n}", own) for n, own in enumerate(fields))))

    def made(own: Type) -> str:
        if own.name.startswith("["):
            return "[" + ", ".join(made(field) for _, field in own.fields) + "]"
        if not own.sort:
            return own.name + "{" + ", ".join(f"{step[1:]}: {made(field)}" for step, field in own.fields) + "}"
        value = value_for(own, chance)
        if own.sort == "text":
            return f'hide("{value}")' + (".to_string()" if own.name == "String" else "")
        return f"(hide({value}) == 1)" if own.sort == "boolean" else f"hide({value}{own.name})"

    def printed(function: str, name: str, own: Type) -> list[str]:
        return [f'println!("{function} {key} {{}}", {key}{" as u8" if leaf.sort == "boolean" else ""});'
                for key, leaf in own.leaves(name)]

    calls = []
    for number in range(FUNCTIONS):
        function, result = f"f{number}", chance.choice(types)
        parameters = [(f"a{index}", chance.choice(types)) for index in range(chance.randrange(1, 9))]
        lines.append(f"#[inline(never)] fn {function}(" + ", ".join(f"{name}: {own.name}" for name, own in parameters)
                     + f") -> {result.name} {{")
        for name, own in parameters:
            calls.append(f"let {name} = {made(own)};")
            (lines if chance.random() < 0.9 else calls).extend(printed(function, name, own))
        lines += [f"let result = {made(result)};", *printed(function, "result", result), "result }"]
        call = f"{function}({', '.join(name for name, _ in parameters)})"
        calls.append(f"hide({call});" if chance.random() < 0.8 else f"{call};")
    return "\n".join([*lines, "fn main() {", *calls, "}", ""])


FORTRAN_SCALARS = [Type("integer(1)", "signed", 8), Type("integer", "signed", 31), Type("integer(8)", "signed", 31),
                   Type("real", "real"), Type("real(8)", "real"), Type("real(10)", "real")]
FORTRAN_PAIR = Type("type(pair)", fields=((".m0", FORTRAN_SCALARS[1]), (".m1", FORTRAN_SCALARS[4])))
FORTRAN_TEXT = Type("character(*)", "text")


def fortran_program(seed: int) -> str:
    chance = random.Random(seed)
    lines = ["module random", "type pair", "integer :: m0", "real(8) :: m1", "end type", "contains"]
    calls = []

    def printed(function: str, name: str, own: Type) -> list[str]:
        return [f"print *, '{function} {key} ', {key.replace('.', '%')}" for key, _ in own.leaves(name)]

    for number in range(FUNCTIONS):
        function, result = f"f{number}", chance.choice(FORTRAN_SCALARS)
        parameters = [(f"a{index}", chance.choice([*FORTRAN_SCALARS, FORTRAN_PAIR, FORTRAN_TEXT]))
                      for index in range(chance.randrange(1, 11))]
        names = ", ".join(name for name, _ in parameters)
        lines += [f"function {function}({names}) result(result)", f"{result.name}, volatile :: result"]
        calls += ["block", f"{result.name}, volatile :: kept"]
        values = []
        for name, own in parameters:
            passing = chance.choice(["", ", intent(in)"] + ([] if own is FORTRAN_TEXT else [", value"]))
            lines.append(f"{own.name}{passing} :: {name}")
            calls.append(f"{own.name.replace('*', '24')}, volatile :: {name}")
            for key, leaf in own.leaves(name):
                value = value_for(leaf, chance)
                values.append(f"{key.replace('.', '%')} = {repr(value) if leaf.sort == 'text' else value}")
        for name, own in parameters:
            lines += printed(function, name, own)
        lines += [f"result = {value_for(result, chance)}", *printed(function, "result", result), "end function"]
        calls += [*values, f"kept = {function}({names})", "end block"]
    return "\n".join([*lines, "end module", "program main", "use random", *calls, "end program", ""])
