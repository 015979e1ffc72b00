"""Packages from git that the Builder's agent names."""

import sys

import pytest

from rra.base.layout import Layout
from rra.environment.named import NamedPackages
from tests.environment.test_env_from import package
from tests.support.git_server import GitServer
from tests.support.scripted_roles import Cast, submit
from tests.support.studies import plan_for


@pytest.mark.slow
def test_a_builder_names_a_package_from_git(project, index, tmp_path):
    project.write({"run.py": "import odd\nprint('value:', odd.VALUE)"})
    project.write({"rra.toml": plan_for("python run.py")})
    recipe = {"python": "{}.{}".format(*sys.version_info), "date": None}
    with GitServer(tmp_path / "host") as host:
        commit = host.commit("lib", package("odd", "VALUE = 7\n"))
        host.commit("lib", package("odd", "VALUE = 8\n"))
        urls = (f"{(host.folder / 'lib').as_uri()}@{commit}", f"{host.url('lib')}@{commit[:9]}")
        with Cast(
            Builder=[submit(requirements=[f"odd @ git+{u}"], **recipe) for u in urls]
        ) as cast:
            assert cast.build(project).tasks[0].value == 7
    assert "no public address" in cast.replies["Builder"][0]
    environment, address = project.manifest()["environment"], f"git+{host.url('lib')}@{commit}"
    assert environment["packages"] == {"odd": address}
    assert environment["recipe"]["forks"] == [f"odd @ {address}"]


def test_an_r_package_is_pinned_and_asked_for_by_its_own_name(tmp_path):
    with GitServer(tmp_path / "host") as host:
        commit = host.commit("lib", {"DESCRIPTION": "Package: Odd\n"})
        address, layout = f"git+{host.url('lib')}", Layout(tmp_path / "out")
        named = NamedPackages((), [f"{address}@main"], layout, None)
        assert (named.r_sources, named.conda) == ([f"{address}@{commit}"], ["r-odd"])
        assert named.refusals == []
        wrong = ["plain", f"{address}@v9", f"{address}#subdirectory=none"]
        assert len(NamedPackages((), wrong, layout, None).refusals) == 3
