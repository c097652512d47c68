"""Each export of the sample trace, read back by a program that knows the format."""

import csv
import json
import os
import re
import sqlite3
import xml.etree.ElementTree as ElementTree

import pytest

from running import output_of, run, tool

ODD = '=a"b",c\n<i>&µ\\xff'
ODD_ON_A_LINE = ODD.replace("\n", "\\x0a")

# Name, start, end.
CALLS = [("main", 0, 1000), ("load", 100, 400), ("request", 120, 850), ("read", 200, 300), ("work", 360, 900),
         ("open", 500, 540), ("session", 520, 600), ("query", 560, 580), (ODD, 700, 750)]
INSTANTS = [("ready", 310, 310), ("packet", 320, 320), ("hit", 330, 330)]
FLOWS = [("job", time, time) for time in (350, 355, 380, 800)]


def on_a_line(calls):
    return sorted((name.replace("\n", "\\x0a"), start, end) for name, start, end in calls)


def paired(events):
    """Makes calls of (lane, is an entry, name, time), which must nest."""
    stacks, calls = {}, []
    for lane, enters, name, time in events:
        if enters:
            stacks.setdefault(lane, []).append((name, time))
        else:
            entered, start = stacks[lane].pop()
            assert entered == name
            calls.append((name, start, time))
    assert not any(stacks.values())
    return sorted(calls)


@pytest.fixture
def export(luge, folder):
    output_of([luge.path.parents[1] / "tests/write_sample_trace", "luge.trace"], folder)

    def write(*arguments):
        outcome = luge.run("export", *arguments)
        assert outcome.status == 0 and all(line.startswith("luge: ") for line in outcome.err.splitlines()), outcome
        return outcome.err
    return write


def test_otf_lanes_have_names_and_ends_of_their_own(luge, build, folder):
    luge.record("--only", "slow", "--kinds", "function", build("hot.c"), "3")
    assert luge.run("export", "-o", "run.otf").status == 0
    text = output_of([tool("otfprint"), "run.otf"], folder)
    names = re.findall(r'DefProcess: .* name "(.*)"', text)
    assert len(set(names)) == len(names) == text.count("EndProcess") >= 3


def test_otf(export, folder):
    export("-o", "run.otf")
    text = output_of([tool("otfprint"), "--fullkeyvalue", "run.otf"], folder)
    functions = dict(re.findall(r'DefFunction: stream 0, function (\d+), name "(.*)", group', text))
    events = [(process, step == "Enter", functions[function].replace("\\x22", '"'), int(time)) for
              time, step, function, process in re.findall(r"(\d+) (Enter|Leave): function (\d+), process (\d+)", text)]
    assert paired(events) == on_a_line(CALLS + INSTANTS + FLOWS)
    assert re.findall(r"(\d+) Counter: .* value (.*)", text) == [("340", "1.500000"), ("390", "-2.000000")]
    assert re.search(rf"400 Leave: .* KeyValue: \d+:{b'a.txt'.hex().upper()}00, \d+:12\n", text)
    assert '"load: file=a.txt rows=12"' in text and '"packet: data=00ff10"' in text

    output_of([tool("otfprofile"), "-i", "run.otf", "--csv", "--notex", "-o", "profile"], folder)
    assert re.search(r"FUNCTION;app 100: thread0;load;1;2e-07;3e-07", (folder / "profile.csv").read_text())


def test_otf2(export, folder):
    otf2 = pytest.importorskip("otf2")
    export("-o", "run.otf2")
    with otf2.reader.open(str(folder / "run.otf2")) as archive:
        events = list(archive.events)
    steps = [(location.name, event) for location, event in events if hasattr(event, "region")]
    assert paired((lane, isinstance(event, otf2.events.Enter), event.region.name, event.time)
                  for lane, event in steps) == sorted(CALLS + INSTANTS + FLOWS)
    assert [(location.group.name, event.time, event.member.name, event.value) for location, event in events
            if isinstance(event, otf2.events.Metric)] == [("app 100", 340, "depth", 1.5), ("app 100", 390, "depth", -2)]
    values = {event.time: {key.name: str(value) for key, value in (event.attributes or {}).items()}
              for _, event in steps if event.attributes}
    assert values[400] == {"file": "a.txt", "rows": "12"}
    assert values[320] == {"data": "00ff10"}
    assert values[330] == {"x": "-1", "y": "2.5", "who": ODD}
    assert values[380] == {"id": "7", "step": "step"}

    printed = run([tool("otf2-print"), "--warnings-as-errors", "-A", "run.otf2"], folder)
    assert (printed.status, printed.err) == (0, "")
    assert len(re.findall(r"^ENTER ", printed.out, re.M)) == len(CALLS + INSTANTS + FLOWS)


def test_otf2_in_vite(export, folder):
    export("-o", "run.otf2")
    without_display = {"QT_QPA_PLATFORM": "offscreen", "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    outcome = run([tool("vite"), "run.otf2", "-e", "drawn.svg"], folder, without_display)
    assert outcome.status == 0 and "0 errors and 0 warnings" in outcome.err
    # A bar lasts from one event of its lane to the next. The 1000 ns of the trace lie between x = 160 and 800.
    edges = {}
    for bar in ElementTree.parse(folder / "drawn.svg").iterfind("{*}g/{*}rect"):
        left, width = float(bar.get("x")) - 160, float(bar.get("width"))
        edges.setdefault(bar.get("y"), set()).update(round(x * 1000 / 640) for x in (left, left + width))
    assert sorted(map(sorted, edges.values())) == [
        [0, 100, 200, 300, 310, 320, 330, 350, 355, 400, 500, 540, 560, 580, 700, 750, 1000],
        [120, 850], [360, 380, 800, 900], [520, 600]]


@pytest.mark.parametrize("reader", ["llvm-xray", "llvm-xray-19"])
def test_xray(export, folder, reader):
    assert "left out 8 values" in export("-o", "run.xray")
    text = output_of([tool(reader), "convert", "-f", "trace_event", "--symbolize", "-m", "run.xray.map.elf",
                      "run.xray"], folder)
    # llvm-xray does not escape the names in its JSON.
    events = re.findall(r'"name" : "(.*)", "ph" : "(.)", "tid" : "(\d+)", "pid" : "100", "ts" : "([\d.]+)"', text)
    assert paired((tid, step == "B", name, round(float(time) * 1000))
                  for name, step, tid, time in events) == on_a_line(CALLS + INSTANTS)
    records = output_of([tool(reader), "convert", "-f", "yaml", "-m", "run.xray.map.yaml", "run.xray"], folder)
    assert re.search(r"args: \[ 3 \].* kind: function-enter-arg, tsc: 200,", records)
    assert f"function-name: {json.dumps(ODD, ensure_ascii=False)}".replace("\\n", "\\u000a") in (
        folder / "run.xray.map.yaml").read_text()
    output_of([tool(reader), "account", "-m", "run.xray.map.yaml", "run.xray"], folder)


def test_rocprof(export, folder):
    export("--format", "rocprof", "-o", "out/")
    assert sorted(os.listdir(folder / "out/here")) == [
        "100_domain_stats.csv", "100_function_stats.csv", "100_function_trace.csv", "100_marker_api_stats.csv",
        "100_marker_api_trace.csv"]
    functions, markers = (list(csv.DictReader((folder / f"out/here/100_{name}_trace.csv").read_text().splitlines(),
                                              quoting=csv.QUOTE_NONNUMERIC)) for name in ("function", "marker_api"))
    assert "main" in [row["Function"] for row in functions] and "load" in [row["Function"] for row in markers]
    rows = sorted(functions + markers, key=lambda row: row["Correlation_Id"])
    assert sorted((row["Function"].removeprefix("'"), row["Start_Timestamp"] - 5e6, row["End_Timestamp"] - 5e6)
                  for row in rows) == on_a_line(CALLS + INSTANTS)
    assert rows[2] == {"Domain": "MARKER_CORE_RANGE_API", "Function": "request", "Process_Id": 100, "Thread_Id": 101,
                       "Correlation_Id": 3, "Start_Timestamp": 5000120, "End_Timestamp": 5000850}
    assert rows[-1]["Function"] == "'" + ODD_ON_A_LINE
    export("--format", "rocprof", "-o", "new/%tag%")
    assert (folder / "new/app_domain_stats.csv").exists()


def test_pprof(export, folder):
    export("-o", "run.pb.gz")

    def top(*options):
        outcome = run([tool("go"), "tool", "pprof", "-top", "-nodefraction=0", *options, "run.pb.gz"], folder)
        assert (outcome.status, outcome.err) == (0, "")
        rows = re.findall(r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+% +(.*)$", outcome.out, re.M)
        return {name: (int(own), int(whole)) for own, whole, name in rows}

    times = top("-unit=ns")
    assert [times[name] for name in ("main", "load", "work", ODD_ON_A_LINE)] == [
        (550, 1000), (200, 300), (540, 540), (50, 50)]
    assert top("-sample_index=calls")["job"] == (4, 4)


def test_sqlite(export, folder):
    export("-o", "run.db")
    checks = "pragma integrity_check", "pragma foreign_key_check"
    assert output_of([tool("sqlite3"), "run.db", *checks], folder) == "ok\n"
    database = sqlite3.connect(folder / "run.db")

    def rows(query):
        return database.execute(query).fetchall()

    assert rows("select name, start_ns, end_ns from calls") == CALLS
    assert rows("select c.name, p.name from calls c join calls p on p.id = c.parent_id where c.start_ns > 400") == [
        ("open", "main"), ("session", "open"), ("query", "session"), (ODD, "main")]
    assert rows("select name, arguments from instants") == [
        ("ready", None), ("packet", "data=00ff10"), ("hit", f"x=-1 y=2.5 who={ODD}")]
    assert rows("select * from counters") == [("depth", 100, 101, 340, 1.5), ("depth", 100, 102, 390, -2)]
    assert rows("select step, tid from flows where flow_id = 7") == [("start", 101), ("step", 102), ("end", 102)]
    assert rows("select name, key, value from annotations join calls on id = phase_id") == [
        ("load", "file", "a.txt"), ("load", "rows", 12)]
    assert rows("select name, calls, summed_ns from statistics limit 2") == [("main", 1, 1000), ("request", 1, 730)]
    assert rows("select name, ending from calls where ending != 'returned'") == [("work", "unfinished")]
    assert rows("select duration_ns, complete from trace") == [(1000, 1)]


# Added to the picture: it does what a user would, and writes down what shows.
USER = """<script><![CDATA[
const frame = (name) => [...document.querySelectorAll("#frames svg")].find((f) => f.lastChild.textContent === name);
const share = (name) => Math.round(100 * frame(name).querySelector("rect").getBoundingClientRect().width /
                                   document.getElementById("frames").width.baseVal.value);
const seen = [share("load")];
frame("load").dispatchEvent(new Event("click"));
seen.push(share("load"), share("read"), getComputedStyle(frame("work")).display);
frame("read").dispatchEvent(new Event("mouseenter"));
document.getElementById("search").value = "^(load|read)$";
document.getElementById("search").dispatchEvent(new Event("input"));
seen.push(...["details", "matched"].map((id) => document.getElementById(id).textContent));
dispatchEvent(new KeyboardEvent("keydown", {key: "Escape"}));
document.documentElement.setAttribute("data-seen", [...seen, share("load")].join("|"));
]]></script></svg>"""


def test_flame_graph(export, folder):
    export("-o", "run.svg")
    frames = {node[2].text: (int(node.get("data-size")), node.get("y"))
              for node in ElementTree.parse(folder / "run.svg").iterfind(".//*[@data-size]")}
    assert [frames[name] for name in ("all", "main", "load", ODD_ON_A_LINE)] == [
        (2270, "0"), (1000, "18"), (300, "36"), (50, "36")]

    (folder / "used.svg").write_text((folder / "run.svg").read_text().removesuffix("</svg>\n") + USER)
    page = output_of([tool("chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                      "--disable-background-networking", "--disable-component-update", "--disable-sync",
                      f"--user-data-dir={folder}/profile", *(["--no-sandbox"] if os.geteuid() == 0 else []),
                      "--dump-dom", (folder / "used.svg").as_uri()], folder)
    assert re.findall(r'data-seen="(.*?)"', page) == [
        "13|100|33|none|read (100 ns, 4.4%; 1 call, self 100 ns)|13.2% matched|13"]


@pytest.mark.parametrize("name", ["otf", "otf2", "xray", "sqlite", "rocprof", "rocpd"])
def test_a_second_export_replaces_the_first_and_nothing_else(export, luge, folder, name):
    def files(place):
        return {path.relative_to(folder / place): path.stat().st_size for path in (folder / place).rglob("*")
                if path.suffix not in (".otf2", ".def")}  # these hold a random number

    for place in "once", "twice":
        (folder / place).mkdir()
        (folder / place / "run.notes").write_text("mine")
    export("--format", name, "-o", "twice/run")
    for place in "once", "twice":
        export("--format", name, "--thread", "102", "-o", f"{place}/run")
    assert files("once") == files("twice") and (folder / "twice/run.notes").read_text() == "mine"
    assert luge.run("export", "--format", name).status == 2


@pytest.mark.parametrize("taken", ["run", "run/source.c", "run.def"])
def test_otf2_leaves_other_files_alone(export, luge, folder, taken):
    (folder / taken).parent.mkdir(exist_ok=True)
    (folder / taken).write_text("mine")
    before = sorted(folder.rglob("*"))
    outcome = luge.run("export", "-o", "run.otf2")
    assert outcome.status == 1 and "taken by something else" in outcome.err
    assert sorted(folder.rglob("*")) == before and (folder / taken).read_text() == "mine"


@pytest.mark.parametrize("name", ["otf", "otf2", "xray", "sqlite", "rocprof", "rocpd"])
def test_a_failed_write_is_an_error(export, luge, folder, name):
    limited = f'(trap "" XFSZ; ulimit -f 0; "$0" export --format {name} -o run; echo $?) 2>&1 | cat'
    outcome = run(["sh", "-c", limited, luge.path], folder)
    assert re.fullmatch(r"luge: cannot write .*\n1\n", outcome.out)
    assert os.listdir(folder) == ["luge.trace"]


@pytest.mark.parametrize("name", ["otf", "otf2"])
def test_importing_an_export_gives_the_same_events(export, luge, folder, name):
    export("-o", f"run.{name}")
    assert "warning" not in luge.run("import", f"run.{name}", "-o", "back").err

    def events(trace):
        export(trace, "-o", "run.db")
        return [tuple(str(cell).replace("\\x22", '"').replace("\\x0a", "\n") for cell in row)
                for row in sqlite3.connect(folder / "run.db").execute(
                    "select start_ns, end_ns, name, kind, role, module, iif(name = 'work', '', arguments) "
                    "from timeline "
                    "where role != 'annotation' union all select 0, 0, name, key, value, 0, 0 "
                    "from annotations join calls on id = phase_id order by 1, 4")]

    assert events("back") == events("luge.trace")
