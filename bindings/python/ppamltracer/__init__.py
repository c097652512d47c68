"""ppamltracer's interface, served by Luge.

    with Tracer("report") as tracer, tracer.create_phase("load") as phase, phase.running():
        ...
"""

import ctypes
import os
import warnings
from pathlib import Path


class TracerError(Exception):
    """A failure of libppamltracer."""


class ConfigurationError(TracerError):
    """The environment does not configure a tracer."""


class UndefinedTracerBasePathError(ConfigurationError):
    """PPAMLTRACER_TRACE_BASE is unset or empty."""


class OTFError(TracerError):
    """The trace cannot be written."""


class OTFManagerError(OTFError):
    """A failure of the recorder as a whole."""


class OTFManagerInitializationError(OTFManagerError):
    """The luge program cannot be run."""


class OTFWriterError(OTFError):
    """A failure to write one part of the trace."""


class OTFWriterInitializationError(OTFWriterError):
    """The base is not valid, or too many tracers are open."""


class OTFWriterResolutionError(OTFWriterError):
    """The resolution of the clock cannot be written."""


class OTFWriterProcessDefinitionError(OTFWriterError):
    """The process cannot be defined."""


class OTFWriterPhaseDefinitionError(OTFWriterError):
    """The phase's tracer is not open."""


class OTFWriterEntryError(OTFWriterError):
    """The phase or its tracer is not open, or the recorder has died."""


class OTFWriterExitError(OTFWriterError):
    """The phase is not running, it or its tracer is not open, or the recorder has died."""


class OTFWriterCloseError(OTFWriterError):
    """The trace cannot be written, or the tracer is not open."""


class TimingError(TracerError):
    """A failure of the clock."""


class ClockAcquisitionError(TimingError):
    """The clock cannot be read."""


class UnwrappedCErrorWarning(Warning):
    """libppamltracer gave a result that has no exception of its own."""


def _load_library() -> ctypes.CDLL:
    name = "libppamltracer.so.0"
    packages = Path(__file__).resolve().parents[1]
    in_wheel, in_build = packages / "luge/lib" / name, packages.parent / name
    return ctypes.CDLL(str(next((path for path in (in_wheel, in_build) if path.exists()), name)))


_library = _load_library()


def _new_struct(size_symbol: str) -> "ctypes.Array[ctypes.c_uint64]":
    size = ctypes.c_size_t.in_dll(_library, size_symbol).value
    return (ctypes.c_uint64 * -(-size // 8))()


def _text(encoded: bytes) -> bytes:
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def _check(result: int, *errors: type[TracerError]) -> None:
    """The errors are those of the results from 1 up."""
    if 1 <= result <= len(errors):
        raise errors[result - 1](errors[result - 1].__doc__)
    if result != 0:
        warnings.warn(f"libppamltracer returned {result}", UnwrappedCErrorWarning, stacklevel=3)
        raise TracerError(result)


class Tracer:
    """Writes BASE.otf. It opens with the `with` block; a base of None is taken from PPAMLTRACER_TRACE_BASE."""

    def __init__(self, report_name_base: str | bytes | os.PathLike[str] | None = None) -> None:
        self._base = None if report_name_base is None else _text(os.fsencode(report_name_base))
        self._struct = _new_struct("ppaml_tracer_t_size")
        self._is_open = False

    def __enter__(self) -> "Tracer":
        if self._is_open:
            raise TracerError("The tracer is open already.")
        if self._base is None:
            result = _library.ppaml_tracer_init_from_env(self._struct)
        else:
            result = _library.ppaml_tracer_init(self._struct, self._base)
        _check(result, OTFManagerInitializationError, OTFWriterInitializationError, OTFWriterResolutionError,
               OTFWriterProcessDefinitionError, UndefinedTracerBasePathError)
        self._is_open = True
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_open = False
        _check(_library.ppaml_tracer_done(self._struct), OTFWriterCloseError)

    def create_phase(self, name: str | bytes) -> "Phase":
        return Phase(self, name)


class Phase:
    """A `with` block defines the phase. It is timed in the blocks of running()."""

    def __init__(self, tracer: Tracer, name: str | bytes) -> None:
        if not isinstance(tracer, Tracer) or not isinstance(name, (str, bytes)):
            raise TypeError("a phase takes a Tracer, and a name that is a str or bytes")
        self._tracer = tracer
        self._name = _text(name if isinstance(name, bytes) else name.encode(errors="surrogateescape"))
        self._struct = _new_struct("ppaml_phase_t_size")

    def __enter__(self) -> "Phase":
        _check(_library.ppaml_phase_init(self._tracer._struct, self._struct, self._name),
               OTFWriterPhaseDefinitionError)
        return self

    def __exit__(self, *exception: object) -> None:
        _check(_library.ppaml_phase_done(self._struct))

    def running(self) -> "_Running":
        """A context manager that times the phase. It may be used again, also inside itself."""
        return _Running(self)


class _Running:
    def __init__(self, phase: Phase) -> None:
        self._struct = phase._struct

    def __enter__(self) -> None:
        _check(_library.ppaml_phase_start(self._struct), ClockAcquisitionError, OTFWriterEntryError)

    def __exit__(self, *exception: object) -> None:
        _check(_library.ppaml_phase_stop(self._struct), ClockAcquisitionError, OTFWriterExitError)
