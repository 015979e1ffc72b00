"""`rra watch`: the command, the server, and what it will not serve."""

import fcntl
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

import rra
from rra.base.files import sha256_file
from rra.base.layout import Layout
from rra.base.shipped import templates
from rra.base.untrusted import UntrustedFolder
from rra.execution.recorder import recorder_for
from rra.execution.workspace import claim
from rra.publish.report.page import OPENING, policy
from rra.publish.watch.feed import PAGE
from rra.publish.watch.server import Server
from rra.publish.watch.subject import checked
from rra.publish.watch.verdicts import verdicts
from rra.records.usage import RoleUsage, note_usage
from tests.support.studies import Project, write
from tests.support.watch import HOSTILE, Client, append, events_in, launched, served, study

START = {"event": "start", "command": "build"}
JOB = ".work/tmp/job-a1"
OUT = f"{JOB}/out/main/run0"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built")).write(study())
    project.build(sandbox="none")
    return project


@pytest.fixture(scope="module")
def client(built):
    with served(built.out) as client:
        yield client


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copytree(built.out, tmp_path / "copy", ignore=shutil.ignore_patterns(".work"))


def shown(out):
    """What the server's process for verdicts would print."""
    return verdicts(out, sha256_file(out / "record" / "results.json"))


@pytest.mark.slow
def test_the_command_prints_its_address_writes_nothing_and_ends_on_an_interrupt(built):
    def stamps():
        return {path: path.lstat().st_mtime_ns for path in (built.out, *built.out.rglob("*"))}

    before = stamps()
    command = [sys.executable, "-m", "rra", "watch", built.out, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as watch:
        try:
            address = urlsplit(json.loads(watch.stdout.readline())["url"])
            client = Client(address.geturl())
            assert address.hostname == "127.0.0.1" and client.ask("verdicts")["tasks"]
            assert client.logs(client.items("ran")[0]["id"])
        finally:
            watch.send_signal(signal.SIGTERM)  # as Ctrl-C, which a test's own parent may ignore
        rest, said = watch.communicate(timeout=30)
    assert (watch.returncode, rest) == (0, "") and "Traceback" not in said
    assert stamps() == before


def test_it_listens_on_loopback_alone_and_a_taken_port_is_named(tmp_path):
    with Server(UntrustedFolder(tmp_path)) as first:
        host, port = first.socket.getsockname()
        assert host == "127.0.0.1"
        with Server(UntrustedFolder(tmp_path)) as second:
            assert second.socket.getsockname() not in ((host, port), (host, 0))
        with pytest.raises(rra.RraError, match=f"port {port} .* in use"):
            Server(UntrustedFolder(tmp_path), port)


def test_a_wrong_folder_is_refused_with_the_right_one_and_a_coming_one_awaited(built, tmp_path):
    for wrong in (built.record, built.artifact / "src", built.record / "ledger.jsonl", built.root):
        with pytest.raises(rra.RraError, match="not the folder of a build") as refusal:
            checked(str(wrong))
        assert refusal.value.hint == f"Try: rra watch {built.out}"
    with pytest.raises(rra.RraError, match="cannot become a folder"):
        checked(str(built.code / "run.py" / "out"))
    with served(checked(str(out := tmp_path / "a" / "b" / "out")).root) as client:
        assert client.ask("events")["kind"] is None and not (tmp_path / "a").exists()
        with claim(out, None, "run"):
            assert client.ask("events")["kind"] == "run"


@pytest.mark.parametrize(
    ("hosts", "status"),
    [
        *(([host], 200) for host in ("127.0.0.1:9", "localhost", "LocalHost:8080")),
        *(([host], 403) for host in ("a.test", "localhost.a.test", "127.0.0.1:1@a.test", "")),
        ([], 403),
        (["localhost", "a.test"], 403),
    ],
)
def test_the_host_header_is_checked(client, hosts, status):
    assert {client.request(path, hosts=hosts)[0] for path in ("/", "/api/events")} == {status}


def test_it_only_reads_and_every_answer_has_the_policy(client):
    for method, status in {"GET": 200, "HEAD": 200, "POST": 405, "OPTIONS": 405}.items():
        got, headers, body = client.request("/", method)
        assert got == status and bool(body) == (method != "HEAD")
        policy = headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy
        assert not [name for name in headers if name.lower().startswith("access-control")]


def test_without_the_token_every_route_is_refused(client, built):
    assert re.fullmatch("/[0-9a-f]{32}", client.top)
    run, renewal = client.items("ran")[0]["id"], client.request("/")[1]["Rra-Renewal"]
    routes = ("/", "/watch.js", "/api/events", f"/api/log?run={run}", "/api/verdicts", "/absent")
    routes += ("/report.html",)
    for top in (
        "",
        client.top[:-1],
        client.top + "0",
        "/" + "0" * 32,
        "/%C3%A9",
        "/x" + client.top,
    ):
        stranger = Client(f"http://127.0.0.1:{client.port}{top}/")
        for route, method in [*((each, "GET") for each in routes), ("/", "HEAD"), ("/", "POST")]:
            status, headers, body = stranger.request(route, method)
            said = f"{headers}{body}"
            assert status == 403
            assert not [s for s in (client.top[1:], renewal, str(built.out), run) if s in said]


def test_the_page_finds_its_parts_under_the_token_and_passes_it_to_nobody(client):
    _, headers, page = client.request("/")
    assert headers["Referrer-Policy"] == "no-referrer" and "Set-Cookie" not in headers
    for name in re.findall(r'(?:href|src)="([^"]*)"', page.decode()):
        assert client.request("/" + name.removeprefix("./"))[0] == 200
    status, headers, _ = client.request("")
    assert (status, headers["Location"]) == (307, f"{client.top}/")


def test_each_start_has_a_new_token_and_a_secret_that_others_can_read_is_unused(
    tmp_path, monkeypatch
):
    def start(folder, port=0):
        with Server(UntrustedFolder(folder), port) as server:
            return server.server_address[1], server.access

    monkeypatch.setenv("RRA_CACHE_DIR", str(tmp_path / "cache"))
    port, first = start(tmp_path)
    again, other = start(tmp_path, port)[1], start(tmp_path / "other", port)[1]
    assert not again.admits(first.token) and again.renewal == first.renewal != other.renewal
    [secret] = (tmp_path / "cache").iterdir()
    assert secret.stat().st_mode & 0o777 == 0o600
    secret.chmod(0o644)
    assert start(tmp_path, port)[1].renewal != first.renewal


def test_an_open_page_follows_a_restart_for_its_own_folder_alone(tmp_path, program):
    """The page's own script asks, with stand-ins for the browser's address bar."""
    shutil.copy(templates() / "watch" / "ask.js", tmp_path / "ask.mjs")
    script = """
        import { createInterface } from "node:readline";
        import { webcrypto } from "node:crypto";
        const [send, address] = [fetch, new URL(process.argv[2])];
        globalThis.crypto ??= webcrypto;
        globalThis.location = address;
        globalThis.history = { replaceState: (_, __, path) => (address.pathname = path) };
        globalThis.fetch = (path) => send(new URL(path, address));
        const { ask } = await import("./ask.mjs");
        for await (const _ of createInterface({ input: process.stdin })) {
          console.log(await ask("events").then(() => address.href, (error) => error.message));
        }
    """
    write(tmp_path, {"page.mjs": script})

    def asked():
        print(file=page.stdin, flush=True)
        return page.stdout.readline().strip()

    with served(tmp_path / "a") as first:
        command = [program("node"), tmp_path / "page.mjs", first.url]
        page = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        at_first = asked()
    with page:
        assert at_first == first.url
        with served(tmp_path / "a", first.port) as second:
            assert asked() == second.url != first.url
        with served(tmp_path / "b", first.port):
            assert "out of date" in asked()


def test_no_address_names_a_file(client, built):
    for path in (
        *(
            "/record/results.json",
            "/../code/run.py",
            "/%2e%2e/code/run.py",
            f"/{built.code}/run.py",
        ),
        *("/../pages/report.css", "/api/events?trial=../..", "/api/events?trial=%00/a"),
    ):
        assert client.request(path)[0] == 404
    for run in ("..", "../runs", str(built.record), "\0", ""):
        assert client.logs(run) == {}


def test_a_silent_connection_holds_up_no_other(client):
    with socket.create_connection(("127.0.0.1", client.port)):
        assert client.ask("events", after="-1e9")["items"]


def test_events_and_ledger_come_as_one_list_in_order(client, built):
    items = client.ask("events")["items"]
    assert [item["time"] for item in items] == sorted(item["time"] for item in items)
    told = [item["event"] for item in items if item["event"] != "ran"]
    assert told == [event["event"] for event in events_in(built.out)]
    [run] = built.ledger("scored")
    assert [item["event"] for item in items if item.get("id") == run["id"]] == ["run", "ran"]
    assert client.logs(run["id"])["stdout.log"] == f"{HOSTILE}\nvalue: 0.8125"


def test_results_that_were_edited_are_not_shown_as_reproduced(copy):
    [task] = shown(copy)["tasks"]
    assert (task["mark"]["status"], task["measured"], task["next"]) == ("reproduced", "0.812", None)
    results = copy / "record" / "results.json"
    written, before = sha256_file(results), results.read_text()
    results.write_text(before.replace("0.8125", "0.81"))
    assert shown(copy)["headline"] == "1 task: 1 invalid."

    shutil.rmtree(copy / "artifact")  # as a benchmark's trial, which nothing audits
    assert "has been changed" in verdicts(copy, written)["fault"]
    results.write_text(before)
    assert "1 reproduced" in verdicts(copy, written)["headline"]


def test_an_audits_verdict_is_not_lost_with_the_artifact(copy):
    [log] = copy.glob("record/runs/*-scored-*/stdout.log")
    log.write_text("value: 0.5\n")
    assert rra.audit(copy, rerun=False, progress=rra.Progress()).tasks[0].verdict == "invalid"
    assert shown(copy)["headline"] == "1 task: 1 invalid."
    shutil.rmtree(copy / "artifact")
    assert list(shown(copy)) == ["fault"]


def test_there_are_no_verdicts_and_no_report_while_a_call_works_or_waits_for_an_agent(copy):
    with served(copy) as client:
        assert client.ask("events")["verdicts"] and client.ask("events")["report"]
        for event in (START, {"event": "end", "outcome": "paused", "code": "waiting-for-agent"}):
            append(copy, event)
            about = client.ask("events")
            assert (about["verdicts"], about["report"]) == (None, False)
            assert client.ask("verdicts") is None and client.request("/report.html")[0] == 404


def test_only_a_report_of_rras_is_served_and_under_its_own_policy(copy, built):
    report = copy / "report.html"
    with served(copy) as client:
        status, headers, body = client.request("/report.html")
        assert (status, body) == (200, report.read_bytes()) and body.startswith(OPENING)
        assert headers.get_all("Content-Security-Policy") == [f"{policy()}; frame-ancestors 'none'"]
        report.write_text("<p>My own page")
        assert client.request("/report.html")[0] == 404
        report.unlink()
        assert not client.ask("events")["report"]
        report.symlink_to(built.out / "report.html")
        assert client.request("/report.html")[0] == 404


def test_a_build_with_no_events_shows_its_ledger_cost_and_verdicts(copy, built):
    (copy / "record" / "events.jsonl").unlink()
    for _ in range(2):
        usage = RoleUsage(role="planner", model="openai:any", requests=1, cost=0.25)
        note_usage(copy / "record" / "transcripts" / "001-planner", usage)
    turn = {"turn": {"role": "reviewer", "player": "an outside agent", "outcome": "accepted"}}
    write(copy, {"record/transcripts/002-reviewer/turn.json": json.dumps(turn)})
    with served(copy) as client:
        ids = [entry["id"] for entry in built.ledger() if "id" in entry]
        assert [item["id"] for item in client.items("ran")] == ids
        assert [item["usage"]["cost"] for item in client.items("usage")] == [0.5]
        assert [item["player"] for item in client.items("unmetered")] == ["an outside agent"]
        assert client.ask("events")["verdicts"]
    assert shown(copy)["tasks"][0]["mark"]["status"] == "reproduced"


def test_life_is_seen_without_touching_the_builds_lock(tmp_path):
    with served(tmp_path) as client:
        with claim(tmp_path, None) as layout:
            assert not client.ask("events")["alive"]
            with recorder_for(rra.Progress()).recording(layout, "build"):
                assert client.ask("events")["alive"]
        assert not client.ask("events")["alive"]
    with layout.events.open() as stuck:  # a watcher that was suspended while it looked
        fcntl.flock(stuck, fcntl.LOCK_SH)
        with claim(tmp_path, None), recorder_for(rra.Progress()).recording(layout, "build"):
            assert events_in(tmp_path)[-1]["event"] == "start"


def test_only_what_is_new_is_sent_and_bad_lines_are_passed_over(tmp_path):
    events = Layout(tmp_path).events
    append(tmp_path, START, *({"event": "note", "text": str(n)} for n in range(PAGE)))
    with served(tmp_path) as client:
        first = client.ask("events")

        def later(after):
            return client.ask("events", edition=first["edition"], after=after)

        assert (len(first["items"]), first["more"]) == (PAGE, True)
        assert [item["text"] for item in later(PAGE)["items"]] == [str(PAGE - 1)]
        bad = [{"event": "other"}, {"event": "note", "text": 1}, START | {"time": "soon"}]
        append(tmp_path, *bad, START | {"format": 2})
        line = '{"format":1,"time":"2001-01-01T00:00:00Z","event":"note","text":"Whole","new":1}\n'
        with events.open("a") as file:
            print("[" * 10**5, "[]", line[:30], sep="\n", end="", file=file, flush=True)
            assert (later(PAGE + 1)["items"], later(PAGE + 1)["newer"]) == ([], True)
            file.write(line[30:])
        [item] = later(PAGE + 1)["items"]
        assert item["text"] == "Whole" and item["time"] >= first["items"][-1]["time"]

        events.unlink()
        append(tmp_path, START)
        assert later(PAGE)["edition"] != first["edition"] and len(later(PAGE)["items"]) == 1


def test_only_the_end_of_a_huge_log_is_read_as_a_terminal_would_show_it(tmp_path):
    append(tmp_path, START, launched("a", logs=OUT))
    write(tmp_path, {f"{JOB}/launcher.log": "from https://me:hunter2@127.0.0.1/\n", f"{OUT}/x": ""})
    with (tmp_path / OUT / "stdout.log").open("wb") as log:
        log.seek(2 * 2**30)
        log.write(b"0." + b"9" * 20_000 + b"\n\x1b[31mred\x1b[0m \xff\n10%\r99%")
    with served(tmp_path) as client:
        logs = client.logs("a")
    assert logs == {"stdout.log": "red ÿ\n99%", "launcher.log": "from https://127.0.0.1/"}


def test_a_run_on_a_cluster_shows_the_attempt_that_is_under_way(tmp_path):
    ticket = ".work/slurm/runs/a"
    append(tmp_path, START, launched("a", logs=f"{ticket}/attempt-*/out/main/run0"))
    (tmp_path / ticket / "attempt-1").mkdir(parents=True)
    with served(tmp_path) as client:
        assert client.logs("a") == {}
        write(
            tmp_path / ticket / "attempt-2", {"launcher.log": "", "out/main/run0/stdout.log": "1"}
        )
        assert client.logs("a") == {"stdout.log": "1"}


def test_links_pipes_and_places_that_an_event_makes_up_give_nothing(tmp_path):
    out, private = tmp_path / "out", tmp_path / "private"
    write(private, {"run0/stdout.log": "private"})
    write(
        out, {"artifact/stdout.log": "private", f"{OUT}/x": "", ".work/tmp/stdout.log": "private"}
    )
    (out / OUT / "stdout.log").symlink_to(private / "run0" / "stdout.log")
    os.mkfifo(out / OUT / "stderr.log")
    (out / JOB / "launcher.log").mkdir()
    (out / JOB / "out" / "linked").symlink_to(private)
    places = [OUT, f"{JOB}/out/linked/run0", f"{JOB}/out/../..", "artifact", f"{private}/run0"]
    append(out, START, *(launched(str(n), logs=place) for n, place in enumerate(places)))
    os.mkfifo(out / "record" / "ledger.jsonl")
    with served(out) as client:
        assert [client.logs(item["id"]) for item in client.items("run")] == [{}] * len(places)


def test_a_benchmark_lists_its_trials(built, tmp_path):
    with claim(tmp_path, None, "bench"), served(tmp_path) as client:
        papers = tmp_path / "papers"
        shutil.copytree(built.record, papers / "a" / "refined" / "record")
        append(papers / "a" / "raw", START)
        write(papers, {"a/raw.json": "{}", "a/published/.rra-build": ""})
        (papers / "a" / "linked").symlink_to(built.out)
        standing = {each["name"]: each["outcome"] for each in client.ask("events")["trials"]}
        assert standing == {"a/raw": "killed", "a/refined": "finished"}
        assert client.ask("events", trial="a/refined")["items"][-1]["outcome"] == "finished"
        assert client.request("/api/events?trial=a/linked")[0] == 404
        shutil.copy(built.out / "report.html", papers / "a" / "refined")
        reports = (f"/papers/a/{name}/report.html" for name in ("refined", "raw", "linked", ".."))
        assert [client.request(path)[0] for path in reports] == [200, 404, 404, 404]
