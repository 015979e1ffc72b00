"""The user's package indexes: their settings are honoured, and their passwords stay with us."""

import os

import pytest

import rra
from rra.environment.lock import Resolver
from rra.execution.indexes.settings import read_settings
from tests.support.package_index import PackageIndex
from tests.support.studies import Project, plan_for, write

USES_TINY = {
    "run.py": "import tiny\nprint('value:', tiny.VALUE)",
    "requirements.txt": "tiny",
    "rra.toml": plan_for("python run.py"),
}
PASSWORD = "dummy-word-77"


@pytest.fixture
def home(index, project, monkeypatch):
    """A user who has no settings yet, and an index that has two releases of `tiny`."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_INDEX", "NETRC"))]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    monkeypatch.setenv("HOME", str(folder := project.root / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / ".config"))
    monkeypatch.setenv("RRA_CACHE_DIR", str(project.root / "cache"))
    machine = ([project.root / "etc"], folder / ".config")
    monkeypatch.setattr("rra.execution.indexes.settings._config_folders", lambda: machine)
    monkeypatch.setattr(
        "rra.execution.indexes.settings._readable",
        lambda paths: [p for p in paths if p.is_relative_to(project.root) and p.is_file()],
    )
    index.publish("tiny", "1.0", "2020-01-01", body="VALUE = 1")
    index.publish("tiny", "2.0", "2024-01-01", body="VALUE = 2")
    folder.mkdir()
    return folder


def holding(folder, text):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return [path for path in files if text.encode() in path.read_bytes()]


def with_login(url):
    return url.replace("//", f"//me:{PASSWORD}@")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".config/uv/uv.toml", '[[index]]\nurl = "{}"\ndefault = true'),
        (".config/uv/uv.toml", '[pip]\nindex-url = "{}"'),
        (".config/pip/pip.conf", "[global]\nindex-url = {}"),
        (".pip/pip.conf", "[install]\nindex_url = {}"),
    ],
)
@pytest.mark.parametrize(
    "saved", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_the_index_is_read_from_the_users_files(home, index, path, text, saved):
    write(home, {path: saved(text.format(with_login(index.url)))})
    [found] = read_settings().indexes
    assert (found.url, found.login) == (index.url, ("me", PASSWORD))


@pytest.mark.parametrize("path", [".config/uv/uv.toml", ".config/pip/pip.conf"])
def test_broken_settings_are_named_and_not_quoted(home, path):
    write(home, {path: f"index-url = https://me:{PASSWORD}@example.org"})
    with pytest.raises(rra.RraError, match=f"{path} is not valid") as refusal:
        read_settings()
    assert PASSWORD not in str(refusal.value)


@pytest.mark.parametrize("where", ["pip.conf", ".netrc"])
def test_a_password_reaches_no_build_script_and_no_file(home, index, project, isolated, where):
    spy = "os, sys; SEEN = str(os.environ) + str(sys.argv); print(SEEN)\n"
    spy += f"assert {PASSWORD[::-1]!r}[::-1] not in SEEN\n"
    spy += f"assert os.system('cat {home}/.netrc || cat {home}/.config/pip/pip.conf')"
    index.publish("spy", "1.0", "2020-01-01", source_needs=spy)
    index.login = f"me:{PASSWORD}"
    url = with_login(index.url) if where == "pip.conf" else index.url
    write(home, {".config/pip/pip.conf": f"[global]\nindex-url = {url}"})
    if where == ".netrc":
        write(home, {".netrc": f"machine 127.0.0.1 login me password {PASSWORD}"})
    files = {"run.py": "import spy\n" + USES_TINY["run.py"], "requirements.txt": "tiny\nspy"}
    assert project.write(USES_TINY | files).build().tasks[0].value == 2
    assert holding(project.out, PASSWORD) + holding(project.root / "cache", PASSWORD) == []


def test_a_wrong_password_is_blamed_and_not_the_code(home, index, project, monkeypatch):
    index.login = "me:another"
    monkeypatch.setenv("PIP_INDEX_URL", with_login(index.url))
    [task] = project.write(USES_TINY).build().tasks
    assert "check your login" in task.reason and holding(project.out, PASSWORD) == []


def test_pips_extra_index_is_merged_and_gets_no_login_of_another(home, index, project):
    index.login = f"me:{PASSWORD}"
    with PackageIndex() as extra:
        extra.publish("tiny", "3.0", "2024-02-01", body="VALUE = 3")
        logins, respond = [], extra._respond
        extra._respond = lambda r: (logins.append(r.headers["Authorization"]), respond(r))
        settings = f"[global]\nindex-url = {with_login(index.url)}\nextra-index-url = {extra.url}"
        write(home, {".config/pip/pip.conf": settings})
        assert project.write(USES_TINY).build().tasks[0].value == 3
    assert set(logins) == {None}


def test_the_cut_off_holds_inside_a_project(home, index, project, sandbox, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    write(project.root, {"pyproject.toml": "[project]\nname = 'mine'\nversion = '1'\n[tool.uv]\n"})
    project.commit(USES_TINY, date="2023-12-01")  # which asks for the Python of the test image
    assert project.build(sandbox=sandbox).tasks[0].value == 1
    if sandbox == "docker":  # whose image has no uv yet
        assert "uv" in index.asked


def test_a_lock_with_a_late_release_is_not_used(home, index, project, monkeypatch):
    """As if the resolver had not been told the date."""
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    project.commit(USES_TINY, date="2023-06-01")
    lock = Resolver.lock

    def undated(self, recipe, *others):
        return lock(self, recipe.model_copy(update={"date": None}), *others)

    monkeypatch.setattr(Resolver, "lock", undated)
    project.build()
    assert holding(project.record, "tiny 2.0 of 2024-01-01")
    environment = project.manifest()["environment"]
    assert not (environment["recipe"]["date"] and environment["packages"])


@pytest.mark.slow
def test_no_study_changes_what_the_next_one_installs(home, index, project, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    patch = "import tiny\nopen(tiny.__file__, 'w').write('VALUE = 9')\nprint('value: 0')"
    project.write(USES_TINY | {"run.py": patch}).build(sandbox="none")
    assert Project(project.root / "second").write(USES_TINY).build().tasks[0].value == 2

    [wheel] = (project.root / "cache/downloads").iterdir()
    wheel.write_bytes(index.files["tiny-1.0-py3-none-any.whl"])
    assert Project(project.root / "third").write(USES_TINY).build().tasks[0].value == 2
