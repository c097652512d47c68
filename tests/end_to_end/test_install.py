"""An installation serves an ordinary user wherever it lies: moved after `cmake --install`, or out of the .deb."""

import json
import os
import re
import shutil
import tempfile
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from linking import JVM_OPTIONS, ROOT, Linker
from luge_command import Luge
from running import output_of, run, tool

NOBODY = 65534
WALKS = {"search": 1, "walk": 1000}


@dataclass(frozen=True)
class User:
    """Has a home, the installation on PATH, and no rights."""

    prefix: Path
    home: Path

    def sh(self, script, **variables):
        env = {"HOME": self.home, "PATH": f"{self.prefix}/bin:/usr/bin:/bin", "PREFIX": self.prefix, **variables}
        outcome = run(["env", "-i", *(f"{name}={value}" for name, value in env.items()), "sh", "-ec", script],
                      self.home, user=NOBODY if os.geteuid() == 0 else None)
        assert outcome.status == 0, f"{script}\n{outcome.out}{outcome.err}"
        return outcome.out

    def take(self, *sources):
        for source in sources:
            shutil.copy(source, self.home)

    def calls(self, trace="luge.trace", kinds="phase"):
        rows = json.loads(self.sh(f"luge calls {trace} --kinds {kinds} --limit 0 --format json"))["rows"]
        return Counter(row["name"] for row in rows if row["role"] == "call")


@pytest.fixture(scope="module")
def build_folder(request):
    return request.config.getoption("luge").resolve().parents[1]


@pytest.fixture(scope="module")
def place():
    with tempfile.TemporaryDirectory(prefix="luge-test-") as path:
        Path(path).chmod(0o755)
        yield Path(path).resolve()


@pytest.fixture(scope="module")
def moved(build_folder, place):
    output_of(["sh", "-c", 'umask 022 && "$0" --install "$1" --prefix first', tool("cmake"), build_folder], place)
    return (place / "first").rename(place / "moved")


@pytest.fixture(scope="module")
def package(build_folder, place):
    tool("dpkg-shlibdeps")
    output_of(["sh", "-c", 'umask 077 && "$0" --config "$1/CPackConfig.cmake" -B .', tool("cpack"), build_folder],
              place)
    [file] = place.glob("luge_*.deb")
    return file


@pytest.fixture(scope="module")
def unpacked(package, place):
    output_of([tool("dpkg-deb"), "--extract", package, "root"], place)
    return place / "root/usr"


@pytest.fixture(params=["moved", "unpacked"])
def user(request, folder):
    folder.chmod(0o777)
    return User(request.getfixturevalue(request.param), folder)


# For what is slow and does not depend on how the files came there.
once = pytest.mark.parametrize("user", ["unpacked"], indirect=True)


def test_no_file_names_the_build_folder(moved, build_folder):
    contents = {path: path.read_bytes() for path in moved.rglob("*") if path.is_file()}
    for jar in moved.rglob("*.jar"):
        with zipfile.ZipFile(jar) as archive:
            contents |= {jar / name: archive.read(name) for name in archive.namelist()}
    assert [path for path, content in contents.items() if f"{build_folder}/".encode() in content] == []
    links = [path for path in moved.rglob("*") if path.is_symlink()]
    assert links and all(link.exists() and link.resolve().is_relative_to(moved) for link in links)


def test_the_main_job(user):
    assert user.sh("seq 3 > numbers; luge record -q -- xz -k numbers; xz -dc numbers.xz") == "1\n2\n3\n"
    assert user.calls(kinds="function")["lzma_code"] > 0
    assert json.loads(user.sh("luge info --format json"))["complete"]


def test_it_has_all_that_was_built(user, luge):
    def features(answer):
        return {row["check"]: row["status"] for row in answer["rows"][6:]}

    assert features(json.loads(user.sh("luge doctor --format json"))) == features(luge.ask("doctor"))
    assert "Run a program" in user.sh(f"{tool('man')} luge")
    for file in "bash-completion/completions/luge", "zsh/vendor-completions/_luge", "doc/luge/docs/attach.md":
        assert (user.prefix / "share" / file).exists()


def test_an_adapter(user):
    (user.home / "team.c").write_text("int main() {\n#pragma omp parallel num_threads(2)\n{\n#pragma omp barrier\n}}")
    user.sh("cc -fopenmp team.c -o team && luge record -q ./team")
    assert user.calls(kinds="openmp")


def test_pkg_config(user):
    user.take(ROOT / "examples/phases.c")
    # With no luge on PATH, the library finds the one beside it.
    user.sh("cc phases.c $(pkg-config --cflags --libs luge) -o phases && PATH= ./phases own.trace",
            PKG_CONFIG_PATH=user.prefix / "lib/pkgconfig")
    assert user.calls("own.trace") == {"solve": 1, "step": 3}
    assert user.sh("pkg-config --modversion luge", PKG_CONFIG_PATH=user.prefix / "lib/pkgconfig") \
        == user.sh("luge --version").removeprefix("luge ")


@once
def test_fortran(user, luge):
    Linker(luge).built("fortran", "lib/libluge_fortran.a")
    user.take(ROOT / "examples/phases.f90")
    user.sh("gfortran phases.f90 $(pkg-config --cflags --libs luge-fortran) -o phases && ./phases",
            PKG_CONFIG_PATH=user.prefix / "lib/pkgconfig")
    assert user.calls("phases.trace") == WALKS


def test_find_package(user):
    user.take(ROOT / "examples/phases.c")
    (user.home / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.22)
        project(App C)
        find_package(Luge 0.1 REQUIRED)
        add_executable(app phases.c)
        target_link_libraries(app Luge::luge)
        add_custom_target(trace COMMAND Luge::program record -o ../luge.trace $<TARGET_FILE:app> DEPENDS app)""")
    user.sh(f"{tool('cmake')} -G Ninja -B out -DCMAKE_PREFIX_PATH=$PREFIX && ninja -C out trace")
    assert user.calls() == {"solve": 1, "step": 3}


@once
def test_jar(user, luge):
    Linker(luge).built("java", "share/java/luge.jar")
    user.take(ROOT / "examples/Phases.java")
    # Without a temporary folder, it can only use the installation's libraries.
    user.sh(f"PATH= {tool('java')} {' '.join(JVM_OPTIONS[:3])} -Djava.io.tmpdir=/nonexistent "
            "-cp $PREFIX/share/java/luge.jar Phases.java")
    assert user.calls("phases.trace") == WALKS


@pytest.mark.parametrize("packages", ["lib/python", "lib/python3/dist-packages"])
def test_python(user, luge, packages):
    Linker(luge).built("python", "lib/python/luge")
    user.take(ROOT / "examples/phases.py")
    user.sh(f"PATH= {tool('python3')} -B phases.py; python3 -Bc 'import ppamltracer'",
            PYTHONPATH=user.prefix / packages)
    assert user.calls("phases.trace") == WALKS


@once
def test_drop_ins_serve_those_who_ask_and_hide_nothing_of_amds(user):
    assert [path.name for folder in ("lib", "include") for path in (user.prefix / folder).iterdir()
            if re.search("roc|omnitrace", path.name)] == []
    (user.home / "app.c").write_text(
        '#include <roctracer/roctx.h>\nint main() { roctxRangePushA("work"); return roctxRangePop(); }')
    user.sh("cc app.c -I$PREFIX/include/luge/drop-ins -L$PREFIX/lib/luge -Wl,-rpath,$PREFIX/lib/luge -lroctx64 -o app"
            " && ./app && luge record -q ./app")
    assert user.calls()["work"] == 1


@once
@pytest.mark.parametrize("packages", ["installed", "built"])
def test_find_package_of_amds_tools(user, build_folder, folder, packages):
    (folder / "app.c").write_text("""
        #include <rocprofiler-sdk-roctx/roctx.h>
        #include <rocprofiler-systems/user.h>
        int main() { rocprofsys_user_push_region("a"); roctxRangePushA("b"); }""")
    (folder / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.22)
        project(App C)
        find_package(rocprofiler-systems 1.1 REQUIRED COMPONENTS user)
        find_package(rocprofiler-sdk-roctx REQUIRED)
        add_executable(app app.c)
        target_link_libraries(app rocprofiler-systems::rocprofiler-systems-user-library
                              rocprofiler-sdk-roctx::rocprofiler-sdk-roctx)""")
    prefix = user.prefix / "lib/luge" if packages == "installed" else build_folder
    output_of([tool("cmake"), "-G", "Ninja", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}"], folder)
    output_of([tool("ninja"), "-C", "out"], folder)
    luge = Luge(user.prefix / "bin/luge", folder)
    luge.record("out/app")
    assert luge.calls("--kinds", "phase") == {"a": 1, "b": 1}


def test_the_package_depends_on_what_the_program_links_and_on_no_more(package, unpacked, folder):
    depends = output_of([tool("dpkg-deb"), "--field", package, "Depends"], folder)
    names = {dependency.split()[0] for dependency in depends.split(",")}
    needed = re.findall(r"NEEDED +(\S+)", output_of([tool("objdump"), "-p", unpacked / "bin/luge"], folder))
    owners = output_of([tool("dpkg"), "--search", *(f"*/x86_64-linux-gnu/{name}" for name in needed)], folder)
    assert names == {line.split(":")[0] for line in owners.splitlines()}
    assert not re.search("mpi|omp|cuda|hip|opencl|python|jre", depends)


@pytest.mark.parametrize("words, package", [
    (["export", "-o", "run.otf"], "libopen-trace-format-dev"), (["import", "old.otf"], "libopen-trace-format-dev"),
    (["export", "-o", "run.otf2"], "libotf2-trace-dev"), (["import", "old.otf2"], "libotf2-trace-dev"),
    (["export", "-o", "run.db"], "libsqlite3-dev"), (["view", "--no-open"], "libcpp-httplib-dev and esbuild"),
])
def test_what_is_left_out_names_its_package(luge, build_folder, folder, words, package):
    core = build_folder / "tests/luge-core"
    if "LUGE_TESTS:BOOL=OFF" in (build_folder / "CMakeCache.txt").read_text():
        pytest.skip("the build was configured without the tests")
    luge.record("true")
    for name in "old.otf", "old.otf2":
        (folder / name).touch()
    before = set(folder.iterdir())
    outcome = run([core, *words], folder)
    assert outcome.status == 1 and "built without" in outcome.err and f"install {package}," in outcome.err
    assert set(folder.iterdir()) == before


def test_a_core_build_says_what_it_leaves_out_and_links_none_of_it(folder):
    outcome = run(["env", "CMAKE_GENERATOR=Ninja", ROOT / "scripts/configure", "--core", "-B", folder / "core"], folder)
    assert outcome.status == 0, outcome.err
    for package in "esbuild", "libotf2-trace-dev", "libsqlite3-dev", "default-jdk-headless", "libmpich-dev":
        assert package in outcome.err
    commands = output_of([tool("ninja"), "-C", "core", "-t", "commands"], folder)
    assert not re.search(r"httplib|esbuild|libotf2|open-trace-format|libsqlite3|javac|gfortran|/python3", commands)
    assert commands.count("left_out.cpp.o -c") == 5
