"""Function addresses from the symbol table, for checking traces of stripped programs."""

from pathlib import Path

from running import output_of, tool


def function_addresses(binary: Path, *nm_options: str) -> dict[str, int]:
    lines = output_of([tool("nm"), "--defined-only", *nm_options, binary], binary.parent).splitlines()
    fields = (line.split(maxsplit=2) for line in lines)
    return {name: int(address, 16) for address, kind, name in fields if kind in "TtWw"}


def unnamed(binary: Path, address: int) -> str:
    """What Luge calls a function that has no symbol."""
    return f"{binary.name}+{address:#x}"


def strip(binary: Path) -> dict[str, str]:
    """Strips the binary. Gives the former name of each function by the name that Luge now has for it."""
    names = {unnamed(binary, address): name for name, address in function_addresses(binary).items()}
    output_of([tool("strip"), binary], binary.parent)
    return names
