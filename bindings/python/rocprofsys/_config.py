"""Which functions a profile has, and what they are called."""

import enum
import inspect
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import FrameType

import luge

_OWN_FOLDERS = tuple(os.path.dirname(file) + os.sep for file in (__file__, luge.__file__))
_ANONYMOUS = "^<.*>$"


class Choice(enum.Enum):
    RECORD = enum.auto()
    SKIP = enum.auto()
    SKIP_WITH_CALLEES = enum.auto()


def _matches(patterns: Iterable[str], text: str) -> bool:
    return any(re.search(pattern, text) for pattern in patterns)


@dataclass
class Config:
    """The lists hold regular expressions, for the names of functions and for the paths of their files."""

    restrict_functions: list[str] = field(default_factory=list)  # only these
    include_functions: list[str] = field(default_factory=list)  # these, whatever else says otherwise
    exclude_functions: list[str] = field(default_factory=lambda: [_ANONYMOUS])
    restrict_modules: list[str] = field(default_factory=list)
    include_modules: list[str] = field(default_factory=list)
    exclude_modules: list[str] = field(default_factory=lambda: [r"(encoder|decoder|threading)\.py$", _ANONYMOUS])
    include_args: bool = False
    include_filename: bool = False
    include_line: bool = False
    full_filepath: bool = False
    include_internal: bool = False
    trace_c: bool = False
    annotate_trace: bool = False
    verbosity: int = 0  # has no effect

    def choose(self, name: str, path: str) -> Choice:
        # contextlib has the wrappers of this package's decorators.
        is_wrapper = name == "inner" and os.path.basename(path) == "contextlib.py"
        if (is_wrapper or path.startswith(_OWN_FOLDERS)) and not self.include_internal:
            return Choice.SKIP
        if self.restrict_functions:
            return Choice.RECORD if _matches(self.restrict_functions, name) else Choice.SKIP
        if _matches(self.include_functions, name):
            return Choice.RECORD
        if _matches(self.exclude_functions, name):
            return Choice.SKIP if re.search(_ANONYMOUS, name) else Choice.SKIP_WITH_CALLEES
        if self.restrict_modules:
            return Choice.RECORD if _matches(self.restrict_modules, path) else Choice.SKIP
        is_excluded = _matches(self.exclude_modules, path) and not _matches(self.include_modules, path)
        return Choice.SKIP if is_excluded else Choice.RECORD

    def label(self, frame: FrameType) -> str:
        """As in `[solve(n=3)][app.py:12]`."""
        label = frame.f_code.co_name
        if self.include_args:
            label += inspect.formatargvalues(*inspect.getargvalues(frame), formatvalue=_format_value)
        line = f":{frame.f_lineno}" if self.include_line else ""
        if not (self.include_filename or self.full_filepath):
            return label + line
        path = frame.f_code.co_filename
        return f"[{label}][{path if self.full_filepath else os.path.basename(path)}{line}]"


def _format_value(value: object) -> str:
    try:
        return "=" + repr(value).replace("\0", "")
    except Exception:  # as for `self`, before its constructor has run
        return "=?"
