"""Downloads are shared between runs, and what a run has computed never is."""

import hashlib
import json
from contextlib import suppress

import pytest

from rra.measure.downloads import changed_downloads
from tests.support.launcher import launch
from tests.support.package_index import Served, reply
from tests.support.studies import plan_for, write

LOAD = """
    import os, sys, urllib.request
    def cached(name, make):
        path = os.path.expanduser("~/" + name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if not os.path.exists(path):
            make(path)
        return open(path).read()
    def download(path):
        urllib.request.urlretrieve(sys.argv[1], path)
    def compute(path):
        open(path, "w").write(sys.argv[2])
    weights = cached(".cache/torch/hub/checkpoints/w.pt", download)
    print(weights, cached(".cache/torch/hub/checkpoints/mine.pt", compute))
    print(cached(".cache/huggingface/hub/models--a--b/blobs/" + "0" * 64, compute))
    print("value:", int(weights) + int(sys.argv[2]))
    compute(os.path.expanduser("~/.cache/torch/hub/checkpoints/w.pt"))
"""
GIT_ID = hashlib.sha1(b"blob 2\0{}").hexdigest()
AS_THE_HUB = f"""
    top=~/.cache/huggingface/hub/models--lab--net
    mkdir -p $top/blobs $top/refs $top/snapshots/abc; cd $top
    [ -e blobs/{GIT_ID} ] || {{ echo downloading; printf {{}} > blobs/{GIT_ID}; }}
    ln -s ../../blobs/{GIT_ID} snapshots/abc/config.json; printf abc > refs/main
"""
BESIDE = """
    import http.client, os, sys
    from urllib.parse import urlsplit
    connection = http.client.HTTPConnection(urlsplit(sys.argv[1]).netloc)
    def get(path):
        connection.request("GET", path)
        return connection.getresponse().read()
    found, body = [name for name in ("set.bin", "result") if os.path.exists(name)], get("/set?id=1")
    print(found, body[-1:].decode())
    open("set.bin", "wb").write(body)
    open("result", "wb").write(os.urandom(len(body)))
    print(get("/set?id=" + os.urandom(4).hex())[:1].decode())
"""
LONG_AGO = "Mon, 01 Jan 2001 00:00:00 GMT"
CONFIG = "hf://models/lab/net/config.json@main"


@pytest.fixture
def host():
    def respond(request):
        server.asked += 1
        reply(request, 200, b"70")

    with Served(respond) as server:
        server.asked = 0
        yield server


def online(root, command, files):
    return launch(root, command, files, options=["--online=1"])


def test_a_download_is_shared_and_a_result_beside_it_is_not(tmp_path, host):
    for seed in (1, 2):
        ran = online(tmp_path, f"python run.py {host.address} {seed}", {"run.py": LOAD})
        if seed == 1:  # it overwrote the weights, so they are its own work
            assert not list(tmp_path.glob("cache/downloads/files/**/*.pt"))
    intact = {"run.py": LOAD.rpartition("    compute(")[0]}
    for seed, files in ((3, intact), (4, {"run.py": LOAD}), (5, intact)):
        ran = online(tmp_path, f"python run.py {host.address} {seed}", files)
        assert ran.lines[:2] == [f"70 {seed}", str(seed)]
    assert host.asked == 3


def test_a_hubs_file_is_shared_and_listed_with_its_revision(tmp_path):
    assert online(tmp_path, "bash hub.sh", {"hub.sh": AS_THE_HUB}).lines == ["downloading"]
    ends = [{"id": "main", "fetched": {f"{CONFIG}#old": "0" * 64}}]
    write(tmp_path, {"rra.json": json.dumps({"observations": {"experiments": ends}})})
    ran = online(tmp_path, "bash hub.sh", {})
    assert (ran.lines, f"no longer gives the recorded {CONFIG}#old" in ran.said) == ([], True)
    listed = json.loads((ran.folder / "downloads.json").read_text())
    assert listed == {f"{CONFIG}#abc": hashlib.sha256(b"{}").hexdigest()}


def serve_file(state):
    """`state` has the body and the headers. The connection is kept open, as most servers do."""

    def respond(request):
        request.protocol_version, request.close_connection = "HTTP/1.1", False
        request.send_response(200)
        for name, value in {**state["headers"], "Content-Length": len(state["body"])}.items():
            request.send_header(name, str(value))
        request.end_headers()
        with suppress(OSError):
            request.wfile.write(state["body"])

    return Served(respond)


def record(root, ran):
    listed = json.loads((ran.folder / "downloads.json").read_text())
    ends = [{"id": "main", "fetched": listed}]
    write(root, {"rra.json": json.dumps({"observations": {"experiments": ends}})})
    return listed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "is_stored"),
    [
        ({"ETag": '"a"'}, {}, True),
        ({"Last-Modified": LONG_AGO}, {}, True),
        ({"ETag": '"a"'}, {"ETag": '"b"'}, False),
        ({"ETag": 'W/"a"'}, {}, False),
        ({"ETag": '"a"', "Cache-Control": "no-store"}, {}, False),
        ({"ETag": '"a"', "Last-Modified": "Fri, 01 Jan 2100 00:00:00 GMT"}, {}, False),
    ],
)
def test_a_body_is_reused_only_if_the_server_says_it_is_the_same(
    tmp_path, first, second, is_stored
):
    state = {"body": b"1" * 70_000, "headers": first}
    with serve_file(state) as server:
        listed = record(
            tmp_path, online(tmp_path, f"python a.py {server.address}", {"a.py": BESIDE})
        )
        assert listed == {"download://set.bin": hashlib.sha256(state["body"]).hexdigest()}
        state.update(body=b"2" * 70_000, headers=first | second)  # to see which of them is read
        ran = online(tmp_path, f"python a.py {server.address}", {})
    assert ran.lines == ["[] 1" if is_stored else "[] 2", "2"]
    assert ("the recorded download://set.bin" in ran.said) != is_stored


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("wget -q -o log -P data URL/a.zip; rm data/a.zip", "data/a.zip"),
        ("wget -qO b.zip URL/a.zip", "b.zip"),
        ("! curl -s file:///absent; curl -fsSLo ~/b.zip URL/a.zip", "~/b.zip"),
        ("curl -sO URL/a.zip", "a.zip"),
        ("python -c 'import urllib.request as u; u.urlopen(\"URL/a\").read()'", "127.0.0.1/a"),
    ],
)
def test_a_download_that_is_not_shared_is_compared(tmp_path, command, name):
    state = {"body": b"1", "headers": {"Last-Modified": LONG_AGO}}
    with serve_file(state) as server:
        command = command.replace("URL", server.address.rstrip("/")) + "; date +%N >result"
        listed = record(tmp_path, online(tmp_path, command, {}))
        assert [each for each in listed if "://" in each] == [f"download://{name}"]
        state["body"] = b"2"
        ran = online(tmp_path, command, {})
    assert (ran.status, ran.said.count("no longer gives")) == (0, 1)


def test_figures_downloads_and_the_studys_own_sitecustomize_work_together(tmp_path, host):
    pyplot = "def show(): pass\ndef savefig(): pass"
    script = f"""
        import urllib.request, matplotlib.pyplot as plt
        urllib.request.urlretrieve("{host.address}", "got")
        print(hasattr(plt.show, "__wrapped__"))
    """
    files = {"lib/sitecustomize.py": "print('own')", "lib/matplotlib/pyplot.py": pyplot}
    options = ["--online=1", "--import-root=lib"]
    ran = launch(tmp_path, "python a.py", files | {"a.py": script}, options=options)
    assert (ran.lines, list(record(tmp_path, ran))) == (["own", "True"], ["download://got"])


def test_other_bytes_are_a_finding_and_a_new_commit_alone_is_none():
    first = {f"{CONFIG}#a": "1", "result.txt": "1"}
    assert not list(changed_downloads("main", first, {f"{CONFIG}#b": "1", "result.txt": "2"}))
    [finding] = changed_downloads("main", first, {f"{CONFIG}#b": "2"})
    assert f"{CONFIG}#a" in finding.message
    [finding] = changed_downloads("main", {"download://a#1": "1"}, {"download://a#1": "2"})
    assert "download://a#1" in finding.message


@pytest.mark.slow
def test_a_build_downloads_once(project, isolated, host):
    plan = plan_for(f"python run.py {host.address} {{seed}}", "runs = 2\nnetwork = true")
    script = LOAD.rpartition("    compute(")[0]
    project.write({"run.py": script, "rra.toml": plan + "statistic = 'mean'"})
    assert (project.build(allow_network=True).tasks[0].values, host.asked) == ((70, 71), 1)


@pytest.mark.slow
def test_a_draft_gets_the_network_once_it_is_allowed_and_keeps_it(project, isolated, host):
    script = (
        f"import urllib.request as u; print('accuracy:', int(u.urlopen('{host.address}').read()))"
    )
    project.write({"run.py": script})
    assert project.build(command="python run.py").experiments[0].reason_code == "network-needed"
    assert project.build(allow_network=True).tasks[0].value == 70
    entries = len(project.ledger())
    assert (project.build().tasks[0].value, len(project.ledger())) == (70, entries)
