"""Packs what CMake has built as a wheel (PEP 517): the packages, their libraries and the luge program.

The build folder is LUGE_BUILD, or else build/ at the top of the repository.
"""

import base64
import hashlib
import os
import platform
import re
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
NATIVE_FILES = {
    "luge/_luge.abi3.so": "lib/python/luge/_luge.abi3.so",
    "luge/_arrow.abi3.so": "lib/python/luge/_arrow.abi3.so",
    "luge/lib/libluge.so.1": "lib/libluge.so.1",
    "luge/lib/libppamltracer.so.0": "lib/libppamltracer.so.0",
    "luge/bin/luge": "bin/luge",  # where libluge looks for it, so that the two always match
}


class UnsupportedOperation(Exception):
    pass


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("the package is built together with Luge, so it has no source distribution")


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    build = Path(os.environ.get("LUGE_BUILD") or HERE.parents[1] / "build")
    files = {name: build / path for name, path in NATIVE_FILES.items()}
    if missing := [str(path) for path in files.values() if not path.exists()]:
        raise SystemExit(f"Run scripts/build first, or name the build folder in LUGE_BUILD. Missing: {missing[0]}")
    files |= {str(path.relative_to(HERE)): path
              for pattern in ("*/*.py", "*/*.pyi", "*/py.typed") for path in sorted(HERE.glob(pattern))}

    [version] = re.findall(r"^CMAKE_PROJECT_VERSION:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    tag = f"cp310-abi3-linux_{platform.machine()}"
    info = f"luge-{version}.dist-info"
    contents = {name: path.read_bytes() for name, path in files.items()}
    contents[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: luge\nVersion: {version}\nRequires-Python: >=3.10\n"
        "Summary: Phases and events for the tracer Luge, and the modules of other tools\n").encode()
    contents[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: luge\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    record = "".join(f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in contents.items())
    contents[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel = Path(wheel_directory, f"luge-{version}-{tag}.whl")
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name in NATIVE_FILES else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel.name


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
