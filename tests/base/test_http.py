"""The HTTP client, against servers on loopback."""

import gzip
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from rra.base import http
from tests.support.package_index import Served, reply


def endless(request, status, **headers):
    request.send_response(status)
    for name, value in headers.items():
        request.send_header(name.replace("_", "-"), value)
    request.end_headers()
    with suppress(OSError):
        while True:
            request.wfile.write(b"x" * 1024)
            time.sleep(0.01)


def fetched(url, **options):
    with http.Client(**options) as client, client.get(url, timeout=10) as response:
        return response.status_code, b"".join(http.blocks(response))


@pytest.mark.parametrize("netrc", [False, True])
def test_a_redirects_body_is_not_read_and_logins_go_only_if_asked(tmp_path, monkeypatch, netrc):
    (tmp_path / "netrc").write_text("default login me password dummy")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    logins = []

    def respond(request):
        logins.append("Authorization" in request.headers)
        if request.path == "/new":
            reply(request, 200, b"here")
        else:
            endless(request, 302, Location="/new")

    with Served(respond) as server:
        assert fetched(server.address, netrc=netrc) == (200, b"here")
    assert logins == [netrc, netrc]


@pytest.mark.parametrize(("wait", "tries"), [("0", 2), ("1000", 1), ("soon", 1)])
def test_a_busy_server_is_asked_once_more_if_its_wait_is_short(wait, tries):
    times = []

    def respond(request):
        times.append(time.monotonic())
        endless(request, 429, Retry_After=wait)

    with (
        Served(respond) as server,
        http.Client(retry_pause=0.1) as client,
        client.get(server.address, timeout=10) as response,
    ):
        assert (response.status_code, len(times)) == (429, tries)
    assert tries == 1 or times[1] - times[0] >= 0.1


def test_a_body_is_never_unpacked():
    packed = gzip.compress(b"0" * 10**6)

    def respond(request):
        request.send_response(200)
        request.send_header("Content-Encoding", "gzip")
        request.end_headers()
        request.wfile.write(packed)

    with Served(respond) as server:
        assert fetched(server.address) == (200, packed)


def test_help_does_not_load_it():
    argv = [sys.executable, "-X", "importtime", "-m", "rra", "--help"]
    loaded = subprocess.run(argv, check=True, capture_output=True, text=True).stderr.split()
    assert "click" in loaded and {"requests", "urllib3", "subprocess"}.isdisjoint(loaded)
