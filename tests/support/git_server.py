"""Git repositories on loopback, served as plain files."""

import base64

from tests.support.package_index import Served, reply
from tests.support.studies import Project


class GitServer(Served):
    def __init__(self, folder):
        self.folder, self.logins = folder, set()
        self.login = None  # as USER:PASSWORD
        super().__init__(lambda request: self._respond(request))

    def url(self, name):
        return f"{self.address}/{name}"

    def commit(self, name, files, *, date="2023-01-01", tag=None):
        repository = Project(self.folder)
        repository.code = self.folder / name
        commit = repository.commit(files, date=date)
        repository.git("branch", "-M", "main")
        if tag:
            repository.git("tag", tag)
        repository.git("update-server-info")
        return commit

    def _respond(self, request):
        name, _, inner = request.path.partition("?")[0].strip("/").partition("/")
        given = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic "))
        self.logins.add(given.decode())
        if self.login and given.decode() != self.login:
            request.send_response(401)
            request.send_header("WWW-Authenticate", 'Basic realm="git"')
            request.end_headers()
        elif (path := self.folder / name / ".git" / inner).is_file():
            reply(request, 200, path.read_bytes())
        else:
            reply(request, 404)
