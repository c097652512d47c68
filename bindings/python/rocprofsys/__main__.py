"""`python3 -m rocprofsys [OPTIONS] -- SCRIPT [ARGUMENTS]` profiles a whole script."""

import argparse
import builtins
import os
import runpy
import shutil
import sys

from . import config, initialize, noprofile, profile

LISTS = [("-I", "function", "include"), ("-E", "function", "exclude"), ("-R", "function", "restrict"),
         ("-MI", "module", "include"), ("-ME", "module", "exclude"), ("-MR", "module", "restrict")]


def boolean(text: str) -> bool:
    if text.lower() not in "yes true t y 1 no false f n 0".split():
        raise ValueError(text)
    return text.lower()[0] in "yt1"


def parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser("python3 -m rocprofsys", usage="%(prog)s [OPTIONS] -- SCRIPT [ARGUMENTS]",
                                     allow_abbrev=False, argument_default=argparse.SUPPRESS)
    parser.add_argument("-b", "--builtin", action="store_true", default=False,
                        help="profile only what the script marks with the builtin `profile`")
    parser.add_argument("-s", "--setup", metavar="FILE", default=None, help="run this first, without a profile")
    parser.add_argument("--label", nargs="*", choices=["args", "file", "line"], default=[],
                        help="add these to the names of functions")
    for letters, what, how in LISTS:
        parser.add_argument(letters, f"--{what}-{how}", dest=f"{how}_{what}s", nargs="+", metavar="REGEX")
    for names in ["-F", "--full-filepath"], ["--trace-c"], ["-a", "--annotate-trace"]:
        parser.add_argument(*names, type=boolean, nargs="?", const=True, metavar="BOOL")
    parser.add_argument("-v", "--verbosity", type=int, help="has no effect")
    if "--" in words:
        own, command = words[:words.index("--")], words[words.index("--") + 1:]
    else:
        own, command = (words, []) if words[:1] and words[0].startswith("-") else ([], words)
    options = parser.parse_args(own)
    if not command:
        parser.error("name the script after `--`")
    script = command[0] if os.path.isfile(command[0]) else shutil.which(command[0])
    if script is None:
        parser.error(f"there is no script {command[0]}")
    return options, [script, *command[1:]]


def main() -> None:
    options, sys.argv = parse(sys.argv[1:])
    for name in vars(config).keys() & vars(options).keys():
        setattr(config, name, getattr(options, name))
    config.include_args, config.include_filename, config.include_line = (
        word in options.label for word in ("args", "file", "line"))
    vars(builtins).update(profile=profile(), trace=profile(), noprofile=noprofile(), notrace=noprofile())
    sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
    initialize(sys.argv)
    # As the real __main__, so that pickle and multiprocessing find the script's functions.
    script = type(sys)("__main__")
    if options.setup is not None:
        vars(script).update(runpy.run_path(options.setup, run_name="__main__"))
    script.__file__ = sys.argv[0]
    with open(sys.argv[0], "rb") as file:
        code = compile(file.read(), sys.argv[0], "exec")
    sys.modules["__main__"] = script
    if options.builtin:
        exec(code, vars(script))
    else:
        profile().runctx(code, vars(script), None)


main()
