"""arXiv (its API and its e-prints) and the GitHub API on loopback, as their manuals describe them.

    with reference_servers(tmp_path / "servers") as served:
        served.publish("2101.00001", "A Title", text="Our code is at github.com/ada/net.")
        served.host("ada/net", {"model.py": "..."})

Inside the block, `rra` and every process that it starts use these servers.
"""

import io
import json
import os
import re
import subprocess
import tarfile
import time
from collections import defaultdict, namedtuple
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit
from xml.sax.saxutils import escape

import pytest

from tests.support.package_index import Served

Request = namedtuple("Request", "service path query headers time")
Response = namedtuple("Response", "status body headers", defaults=(b"", {}))

FEED = """<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:arxiv="http://arxiv.org/schemas/atom"
      xmlns:opensearch="http://a9.com/-/spec/opensearch/1.1/">
<title>arXiv Query</title><id>http://arxiv.org/api/query</id>
<opensearch:totalResults>{total}</opensearch:totalResults>
<opensearch:startIndex>{start}</opensearch:startIndex>
{entries}
</feed>"""


def feed(entries, total, start=0):
    return FEED.format(entries="\n".join(entries), total=total, start=start).encode()


def error_feed(message):
    address = f"http://arxiv.org/api/errors#{message.replace(' ', '_')}"
    entry = f"<entry><id>{address}</id><title>Error</title><summary>{message}</summary></entry>"
    return feed([entry], 1)


def commit(folder, files):
    """Makes a git repository of these files, and returns its commit."""
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
        (folder / path).chmod(0o755 if text.startswith("#!") else 0o644)
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    git = ["git", "-C", folder, "-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
    for step in ("init -q", "add .", "commit -qm first", "rev-parse HEAD"):
        done = subprocess.run([*git, *step.split()], env=env, check=True, capture_output=True)
    return done.stdout.decode().strip()


def _words(text):
    return f" {' '.join(re.findall(r'[a-z0-9]+', text.lower()))} "


def _json(status, document, headers=None):
    return Response(status, json.dumps(document).encode(), headers or {})


class ReferenceServers:
    """`requests` is all that was asked. `queued[service]` holds responses to give first."""

    def __init__(self, folder):
        self.folder = folder
        self.requests = []
        self.queued = defaultdict(list)  # for "api", "e-print" and "github"
        self.papers, self.repositories, self.renamed = {}, {}, {}
        self.arxiv = Served(self._responder(self._arxiv))
        self.github = Served(self._responder(self._github))

    def publish(
        self, id, title, *, abstract="We study it.", text="", comment="", authors=("Ada Lovelace",)
    ):
        """A paper in its first version. `text` is the LaTeX of its experiments."""
        source = (
            f"\\documentclass{{article}}\\title{{{title}}}\\begin{{document}}\\maketitle\n"
            f"\\begin{{abstract}}{abstract}\\end{{abstract}}\n"
            f"\\section{{Experiments}}\n{text}\n\\end{{document}}\n"
        ).encode()
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as tar:
            member = tarfile.TarInfo("main.tex")
            member.size = len(source)
            tar.addfile(member, io.BytesIO(source))
        wrapped = escape(title).replace(" ", "\n  ", 1)
        entry = (
            f"<entry><id>http://arxiv.org/abs/{id}v1</id><title>{wrapped}</title>"
            f"<summary>  {escape(abstract)}\n</summary>"
            + "".join(f"<author><name>{escape(name)}</name></author>" for name in authors)
            + f"<arxiv:comment>{escape(comment)}</arxiv:comment>" * bool(comment)
            + "</entry>"
        )
        self.papers[id] = {"title": title, "entry": entry, "source": packed.getvalue()}

    def host(self, name, files=None, *, licence="MIT", **fields):
        """A repository, `owner/name`. Returns its commit; with no files it is only listed."""
        folder = self.folder / "git" / name
        self.repositories[name.lower()] = {
            "id": len(self.repositories) + 1,
            "full_name": name,
            "html_url": f"https://github.com/{name}",
            "clone_url": str(folder),
            "description": None,
            "homepage": None,
            "size": 1,
            "fork": False,
            "private": False,
            "license": licence and {"key": licence.lower(), "spdx_id": licence},
        } | fields
        return commit(folder, files) if files else None

    def asked(self, service):
        return [each for each in self.requests if each.service == service]

    def _responder(self, answer):
        def respond(handler):
            address = urlsplit(handler.path)
            service = "api" if address.path == "/api/query" else "e-print"
            service = "github" if answer == self._github else service
            query = dict(parse_qsl(address.query))
            request = Request(service, address.path, query, handler.headers, time.time())
            self.requests.append(request)
            response = self.queued[service].pop(0) if self.queued[service] else answer(request)
            handler.send_response(response.status)
            for name, value in {"Content-Length": len(response.body), **response.headers}.items():
                handler.send_header(name, str(value))
            handler.end_headers()
            handler.wfile.write(response.body)

        return respond

    def _arxiv(self, request):
        if request.service == "e-print":
            paper = self.papers.get(re.sub(r"^/src/|v1$", "", request.path))
            return Response(200, paper["source"]) if paper else Response(404)
        if id := request.query.get("id_list"):
            if not re.fullmatch(r"(\d{4}\.\d{4,5}|[a-z-]+/\d{7})(v\d+)?", id):
                return Response(400, error_feed(f"incorrect id format for {id}"))
            found = [paper for key, paper in self.papers.items() if id in (key, f"{key}v1")]
        elif phrase := re.fullmatch(r'ti:"([^"]*)"', request.query.get("search_query", "")):
            found = [p for p in self.papers.values() if _words(phrase[1]) in _words(p["title"])]
        else:
            found = []
        start, most = int(request.query.get("start", 0)), int(request.query.get("max_results", 10))
        return Response(200, feed([p["entry"] for p in found[start:][:most]], len(found), start))

    def _github(self, request):
        if not request.headers["User-Agent"]:
            return Response(403, b"Request forbidden by administrative rules.")
        limits = {"x-ratelimit-remaining": 59, "x-ratelimit-reset": int(time.time()) + 3600}
        _, kind, name = request.path.lower().split("/", 2)
        if kind == "search":
            return self._search(request.query, limits)
        if kind == "repos" and name in self.renamed:
            moved = (
                f"{self.github.address}/repositories/{self.repositories[self.renamed[name]]['id']}"
            )
            return _json(301, {"message": "Moved Permanently", "url": moved}, {"Location": moved})
        for key, repository in self.repositories.items():
            if (kind, name) in (("repos", key), ("repositories", str(repository["id"]))):
                return _json(200, repository, limits)
        return _json(404, {"message": "Not Found"}, limits)

    def _search(self, query, headers):
        phrase = re.match(r'"([^"]*)"', query.get("q", ""))
        if not phrase or len(phrase[0]) > 256:
            return _json(422, {"message": "Validation Failed"})
        found = []
        for each in self.repositories.values():
            readme = self.folder / "git" / each["full_name"] / "README.md"
            text = f"{each['description']} {readme.read_text() if readme.is_file() else ''}"
            found += [each] * (_words(phrase[1]) in _words(text))
        page, size = int(query.get("page", 1)), int(query.get("per_page", 30))
        if len(found) > page * size:
            url = f"{self.github.address}/search/repositories?"
            pages = {"next": page + 1, "last": -(-len(found) // size)}
            links = (
                f'<{url}{urlencode(query | {"page": n})}>; rel="{r}"' for r, n in pages.items()
            )
            headers |= {"Link": ", ".join(links)}
        items = found[(page - 1) * size :][:size]
        document = {"total_count": len(found), "incomplete_results": False, "items": items}
        return _json(200, document, headers)


@contextmanager
def reference_servers(folder):
    """With a cache of its own, since an e-print is cached by its id alone."""
    served = ReferenceServers(folder)
    with served.arxiv, served.github, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RRA_ARXIV_URL", served.arxiv.address)
        patch.setenv("RRA_ARXIV_API_URL", f"{served.arxiv.address}/api/query")
        patch.setenv("RRA_GITHUB_API_URL", served.github.address)
        patch.setenv("RRA_CACHE_DIR", str(folder / "cache"))
        yield served
