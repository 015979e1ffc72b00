"""CODE that is given as the address of an archive."""

import io
import zipfile

import pytest

import rra
from rra.base.errors import RraError
from rra.codebase.remote_archive import is_archive_address
from rra.codebase.view import open_view
from tests.support.package_index import Served, reply
from tests.support.studies import plan_for


@pytest.fixture
def host():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:
        zipped.writestr("kelp-1/rra.toml", plan_for("echo value: 4"))
    pages = {"/kelp.zip?token=abc": packed.getvalue(), "/login.zip": b"<html>"}

    def respond(request):
        reply(request, 200 if request.path in pages else 404, pages.get(request.path, b""))

    with Served(respond) as server:
        yield server.address


def test_an_archive_is_told_from_a_repository():
    archives = (
        "a/b/archive/v1.tar.gz",
        "f/c.ZIP?download=1",
        "f/c.zip/content",
        "r/a/b/zipball/v1",
    )
    assert all(is_archive_address(f"https://host.test/{path}") for path in archives)
    assert not any(is_archive_address(f"https://host.test/{p}") for p in ("a/zip", "a/b.zip.git"))
    assert not is_archive_address("code.zip")


def test_it_can_be_read(host):
    with open_view(f"{host}/kelp.zip?token=abc") as view:
        assert (list(view.code.tree), view.names) == (["rra.toml"], ("kelp",))


@pytest.mark.parametrize(
    ("name", "ref", "said"),
    [("gone", None, "HTTP 404"), ("login", None, "login.zip is not a zip"), ("a", "v1", "--ref")],
)
def test_a_bad_address_is_named(host, name, ref, said):
    with pytest.raises(RraError, match=said):
        rra.check(f"{host}/{name}.zip", ref=ref)


@pytest.mark.slow
def test_it_is_built_and_its_token_is_not_published(host, project):
    assert project.build(f"{host}/kelp.zip?token=abc").tasks[0].value == 4
    source = project.manifest()["source"]
    assert (source["kind"], source["url"]) == ("archive", f"{host}/kelp.zip")
