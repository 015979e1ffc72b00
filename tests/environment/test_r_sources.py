"""R packages from git and from a CRAN snapshot, both on loopback."""

import datetime
import io
import json
import tarfile

import pytest

from rra.base.tree import Hasher
from rra.codebase.dependencies.r_sources import r_sources
from rra.codebase.revision import Revision
from rra.environment.conda import r_bounds
from tests.support.git_server import GitServer
from tests.support.package_index import Served, reply
from tests.support.studies import plan_for, write

HUB = "git+https://github.com/lab"
LOCKED = {"Source": "GitHub", "RemoteUsername": "lab", "RemoteRepo": "a", "RemoteSha": "abc"}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("install.R", "install_github('lab/a', ref = 'v1')", [f"{HUB}/a@v1"]),
        ("README.md", 'pak::pak(c("lab/a/pkg@v1", "dplyr"))', [f"{HUB}/a@v1#subdirectory=pkg"]),
        ("run.R", 'install_github("https://github.com/lab/a")', [f"{HUB}/a"]),
        ("Dockerfile", 'R -e "install_gitlab(\\"lab/a\\")"', ["git+https://gitlab.com/lab/a"]),
        ("a.R", "install_git('git@lab.test:x/a.git')", ["git+https://lab.test/x/a.git"]),
        ("DESCRIPTION", "Remotes: lab/a#3,\n  bioc::b", [f"{HUB}/a@refs/pull/3/head"]),
        ("renv.lock", json.dumps({"Packages": {"a": LOCKED, "b": {}}}), [f"{HUB}/a@abc"]),
        ("renv.lock", "[]", []),
        ("run.R", "install.packages('a'); read.csv('lab/a')", []),
    ],
)
def test_the_repositories_that_a_file_names(tmp_path, name, text, expected):
    write(tmp_path, {name: text})
    assert list(r_sources(Revision(tmp_path, Hasher().tree(tmp_path)), ())) == expected


def test_the_plan_goes_first_and_can_ask_for_the_public_package(tmp_path):
    write(tmp_path, {"install.R": "install_github('lab/a')\ninstall_github('lab/b')"})
    code = Revision(tmp_path, Hasher().tree(tmp_path))
    assert r_sources(code, ("a=1.0", "lab/b@c")) == (f"{HUB}/b@c", f"{HUB}/b")


def package(name, body, imports="stats"):
    about = f"Package: {name}\nVersion: 1.0\nTitle: T\nLicense: MIT\nImports: {imports}\n"
    return {"DESCRIPTION": about, "NAMESPACE": "export(f)\n", "R/f.R": f"f <- function() {body}\n"}


@pytest.mark.slow
def test_a_fork_and_what_it_needs_from_the_snapshot_of_its_date(project, monkeypatch):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        write(project.root / "rraTiny", package("rraTiny", "3"))
        archive.add(project.root / "rraTiny", "rraTiny")
    files = {
        "/2023-11-03/src/contrib/PACKAGES": b"Package: rraTiny\nVersion: 1.0\n",
        "/2023-11-03/src/contrib/rraTiny_1.0.tar.gz": packed.getvalue(),
    }

    def respond(request):
        reply(request, 200 if request.path in files else 404, files.get(request.path, b""))

    with GitServer(project.root / "host") as host, Served(respond) as cran:
        monkeypatch.setenv("RRA_CRAN_SNAPSHOTS", cran.address)
        commit = host.commit("patched", package("jsonlite", "rraTiny::f() * 2", "rraTiny (>= 1.0)"))
        study = {
            "install.R": f"install_git('{host.url('patched')}')\ninstall_git('{host.url('gone')}')",
            "run.R": "cat('value:', jsonlite::f(), '\\n')",
            "rra.toml": plan_for("Rscript run.R"),
        }
        project.commit(study, date="2023-11-05")  # a Sunday
        task = project.build().tasks[0]
    assert task.value == 6, task.reason
    environment = project.manifest()["environment"]
    assert environment["r"]["jsonlite"] == f"git+{host.url('patched')}@{commit}"
    assert "rraTiny" in environment["r"] and "r-jsonlite" not in environment["conda"]


def test_an_r_of_the_codes_time_is_tried_before_the_newest():
    expected = ["r-base<3.6", "r-base<4.0", "r-base<4.1", "r-base<4.2"]
    assert r_bounds(datetime.date(2018, 7, 1)) == expected
