"""Runs a command as a container does: under a seccomp filter that refuses perf_event_open.

Tests put `*CONFINED` before the command. `--refuse NAME` before it refuses another system call too.
"""

import ctypes
import errno
import os
import signal
import struct
import sys

CONFINED = [sys.executable, "-B", os.path.abspath(__file__)]

NUMBERS = {"perf_event_open": 298, "ptrace": 101, "process_vm_readv": 310, "pidfd_getfd": 438}
LOAD_WORD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
SECCOMP_RET_ERRNO, SECCOMP_RET_ALLOW = 0x0005_0000, 0x7FFF_0000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2


def refuse(names: list[str]) -> None:
    def instruction(code: int, value: int, skip_unless_equal: int = 0) -> bytes:
        return struct.pack("HBBI", code, 0, skip_unless_equal, value)

    instructions = [instruction(LOAD_WORD, 0)]
    for name in names:
        instructions.append(instruction(JUMP_IF_EQUAL, NUMBERS[name], 1))
        instructions.append(instruction(RETURN, SECCOMP_RET_ERRNO | errno.EPERM))
    instructions.append(instruction(RETURN, SECCOMP_RET_ALLOW))
    code = ctypes.create_string_buffer(b"".join(instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    # Only root may have a filter and still gain privileges by exec.
    if prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0) == 0:
        return
    if prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 or prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0) != 0:
        sys.exit(f"cannot install a seccomp filter: {os.strerror(ctypes.get_errno())}")


def main(words: list[str]) -> None:
    names = ["perf_event_open"]
    while words[0] == "--refuse":
        names.append(words[1])
        words = words[2:]
    refuse(names)
    # Python ignores these, and the command would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execvp(words[0], words)


if __name__ == "__main__":
    main(sys.argv[1:])
