"""A package index on loopback, with upload dates, that serves wheels made on the spot."""

import base64
import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Served:
    """Serves a handler class on loopback for the length of a `with` block."""

    def __init__(self, respond):
        class Handler(BaseHTTPRequestHandler):
            do_GET = do_HEAD = respond

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def reply(request, status, body=b"", kind="application/octet-stream", length=None):
    request.send_response(status)
    request.send_header("Content-Type", kind)
    request.send_header("Content-Length", str(length or len(body)))
    request.send_header("Cache-Control", "no-store")
    request.end_headers()
    if request.command == "GET":
        request.wfile.write(body)


def _source(stem, wheel_name, wheel, needs):
    """A source package whose build imports something that it does not declare, or runs code."""
    backend = (
        f"import shutil, {needs}\n"
        "def build_wheel(folder, *_, **__):\n"
        f"    shutil.copy({wheel_name!r}, folder)\n"
        f"    return {wheel_name!r}\n"
    )
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    members = {"pyproject.toml": project, "backend.py": backend, wheel_name: wheel.getvalue()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{stem}/{name}", content)
    return buffer


class PackageIndex(Served):
    def __init__(self):
        self.releases, self.files, self.asked, self.down = {}, {}, set(), False
        self.login = None  # as USER:PASSWORD
        super().__init__(lambda request: self._respond(request))
        self.url = f"{self.address}/simple"

    def publish(
        self,
        name,
        version,
        date,
        *,
        module=None,
        body="",
        requires=(),
        tag="py3-none-any",
        source_needs=None,
    ):
        stem = f"{name.replace('-', '_')}-{version}"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        members = {
            f"{module or name}.py": f"VERSION = {version!r}\n{body}\n",
            f"{stem}.dist-info/METADATA": metadata
            + "".join(f"Requires-Dist: {r}\n" for r in requires),
            f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        }
        record = f"{stem}.dist-info/RECORD"
        members[record] = "".join(f"{path},,\n" for path in [*members, record])
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as wheel:
            for path, text in members.items():
                wheel.writestr(path, text)
        filename = f"{stem}-{tag}.whl"
        if source_needs:
            buffer, filename = _source(stem, filename, buffer, source_needs), f"{stem}.zip"
        self.files[filename] = buffer.getvalue()
        self.releases.setdefault(name, []).append(
            {
                "filename": filename,
                "url": f"/files/{filename}",
                "hashes": {"sha256": hashlib.sha256(buffer.getvalue()).hexdigest()},
                "upload-time": f"{date}T00:00:00Z",
            }
        )

    def _respond(self, request):
        kind, _, name = request.path.strip("/").partition("/")
        self.asked.add(name)
        given = request.headers.get("Authorization", "").removeprefix("Basic ")
        if self.down:
            reply(request, 503)
        elif self.login and base64.b64decode(given).decode() != self.login:
            reply(request, 401)
        elif kind == "files" and name in self.files:
            reply(request, 200, self.files[name])
        elif kind == "simple" and name in self.releases:
            page = {"meta": {"api-version": "1.1"}, "name": name, "files": self.releases[name]}
            reply(request, 200, json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json")
        elif kind == "conda" and name.endswith("/repodata.json"):  # a channel that has nothing
            reply(request, 200, b'{"packages": {}, "packages.conda": {}}')
        else:
            reply(request, 404)
