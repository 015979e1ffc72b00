"""Conda packages come through the proxy, from a channel on loopback that is busy or unreliable."""

import hashlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import quote

import pytest
import requests

from rra.execution.indexes.proxy import open_proxy
from rra.execution.interpreter import uv_program
from tests.support.package_index import Served, reply


@pytest.fixture
def through_proxy(monkeypatch):
    @contextmanager
    def opened(respond):
        with Served(respond) as served:
            monkeypatch.setenv("RRA_CONDA_CHANNEL", f"{served.address}/channel")
            monkeypatch.setenv("UV_DEFAULT_INDEX", f"{served.address}/simple")
            monkeypatch.setenv("UV_HTTP_RETRIES", "1")
            folder = quote(f"{served.address}/channel/noarch", safe="")
            with closing(open_proxy(uv_program())) as proxy:

                def fetch(name):
                    sha256 = hashlib.sha256(name.encode()).hexdigest()
                    return requests.get(f"{proxy.address}/conda/{sha256}/{folder}/{name}")

                yield fetch

    return opened


def package(request):
    return request.path.rpartition("/")[2].encode()


@pytest.mark.parametrize("failure", [429, pytest.param("cut", marks=pytest.mark.slow)])
def test_a_download_that_fails_once_is_repeated(through_proxy, failure):
    asked, name = [], f"once-{failure}-0.conda"

    def respond(request):
        asked.append(request.path)
        if len(asked) > 1:
            reply(request, 200, package(request))
        elif failure == "cut":
            reply(request, 200, b"x", length=100)
        else:
            reply(request, failure)

    with through_proxy(respond) as fetch:
        assert [fetch(name).text, fetch(name).text, len(asked)] == [name, name, 2]


def test_a_package_that_the_channel_lacks_is_asked_for_once(through_proxy):
    asked = []
    with through_proxy(lambda request: (asked.append(1), reply(request, 404))) as fetch:
        assert (fetch("gone-1-0.conda").status_code, asked) == (404, [1])


def test_a_channel_gets_few_requests_at_once(through_proxy):
    lock, open_now, seen = threading.Lock(), set(), []

    def respond(request):
        with lock:
            open_now.add(request.path)
            seen.append(len(open_now))
        time.sleep(0.05)
        open_now.remove(request.path)
        reply(request, 200, package(request))

    names = [f"many-{number}-0.conda" for number in range(30)]
    with through_proxy(respond) as fetch, ThreadPoolExecutor(30) as pool:
        assert [answer.text for answer in pool.map(fetch, names)] == names
    assert max(seen) <= 8
