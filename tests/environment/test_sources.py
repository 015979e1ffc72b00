"""Packages from git and from the code's own indexes, all on loopback."""

import datetime
import shutil

import pytest

from rra.base.errors import RraError
from rra.base.tree import Hasher
from rra.codebase.dependencies.indexes import named_indexes
from rra.codebase.dependencies.lists import declare
from rra.codebase.python.imports import ImportGraph
from rra.codebase.remote import GitSource, fetch
from rra.codebase.revision import Revision
from rra.environment.candidates import candidates_in_order, recipes
from rra.environment.interpreters import Interpreters
from rra.environment.recipe_fixes import fixed
from rra.execution.interpreter import uv_program
from rra.records.plan import Experiment, Overrides
from rra.records.survey import Needed, Survey
from tests.support.git_server import GitServer
from tests.support.package_index import PackageIndex
from tests.support.studies import faults, plan_for, shell, write

RUN = {
    "run.py": "import six\nprint('value:', six.VERSION)\n",
    "rra.toml": plan_for("python run.py"),
}
BACKEND = """
    import zipfile
    def build_wheel(folder, *_, **__):
        with zipfile.ZipFile(f"{folder}/six-9-py3-none-any.whl", "w") as wheel:
            wheel.write("six.py")
            info = "Metadata-Version: 2.1\\nName: six\\nVersion: 9\\nRequires-Dist: toolz\\n"
            wheel.writestr("six-9.dist-info/METADATA", info)
            wheel.writestr("six-9.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
            wheel.writestr("six-9.dist-info/RECORD", "")
        return "six-9-py3-none-any.whl"
"""
PACKAGE = {
    "pyproject.toml": "[project]\nname = 'six'\nversion = '9'\ndependencies = ['toolz']\n"
    "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
    "backend.py": BACKEND,
}


@pytest.fixture
def host(tmp_path):
    with GitServer(tmp_path / "host") as served:
        yield served


@pytest.fixture
def public(index):
    index.publish("six", "1.0", "2020-01-01")
    index.publish("toolz", "1.0", "2020-01-01")
    return index


def all_recipes(*declared, **settings):
    survey = Survey(declared, (Needed("six", "run.py", 1, True, False),))
    overrides = Overrides(python="3.11", **settings)
    found = candidates_in_order(survey, overrides)
    return [r for each in found for r in recipes(each, survey, overrides, Interpreters())]


@pytest.mark.parametrize(
    ("line", "address"),
    [
        ("six @ git+https://me:pw@lab.test/six@v1", "git+https://lab.test/six@v1"),
        ("git+https://lab.test/six.git", "git+https://lab.test/six.git"),
        ("-e git+ssh://git@lab.test:22/a/b@c#egg=six", "git+https://lab.test/a/b@c"),
        ("-e git+git@lab.test:a/b.git#egg=six", "git+https://lab.test/a/b.git"),
        ("git://lab.test/a#egg=six&subdirectory=py", "git+https://lab.test/a#subdirectory=py"),
        ("six @ https://lab.test/six.zip", "https://lab.test/six.zip"),
        ("hg+https://lab.test/a#egg=six", "hg+https://lab.test/a#egg=six"),
    ],
)
def test_every_recipe_keeps_a_fork_whichever_file_names_it(line, address):
    found = all_recipes(declare("requirements.txt", ["six==1.0"]), declare("setup.py", [line]))
    assert {(each.requirements, each.forks) for each in found} == {
        (("six",), (f"six @ {address}",))
    }
    assert fixed(found[0], "Failed to build `six @ file:///six`", relax=True) is None


@pytest.mark.parametrize(
    ("given", "taken"), [((), "r-base=4.0.2"), (("r-base=4.3",), "r-base=4.3")]
)
def test_the_plans_r_goes_before_the_codes(given, taken):
    survey = Survey(r_packages=(("base", "4.0.2"), ("splancs", "")))
    overrides = Overrides(python="3.11", conda=given)
    first = next(candidates_in_order(survey, overrides))
    recipe = next(recipes(first, survey, overrides, Interpreters()))
    assert sorted(recipe.conda) == [taken, "r-splancs"]


def test_the_plan_or_a_marker_puts_the_public_package_back():
    fork = "six @ git+https://lab.test/six"
    first = all_recipes(declare("r.txt", [fork]), packages=("six==1.0",))[0]
    assert (first.requirements, first.forks) == (("six==1.0",), ())
    assert not all_recipes(declare("r.txt", [f"{fork} ; python_version < '3'"]))[0].forks
    first = all_recipes(declare("r.txt", [fork]), conda=("six=1.0",))[0]
    assert (first.requirements, first.forks, first.conda) == ((), (), ("python=3.11", "six=1.0"))


def test_a_branch_is_taken_at_the_date_and_a_tag_or_commit_as_it_is(host, tmp_path):
    old = host.commit("lib", {"a": "1"}, date="2020-01-01")
    new = host.commit("lib", {"a": "2"}, date="2024-01-01", tag="v2")
    for ref, commit in {"": old, "main": old, "v2": new, new[:8]: new}.items():
        source = GitSource(host.url("lib"), ref)
        assert fetch(source, tmp_path / "store", datetime.date(2021, 1, 1))[1].ref == commit
    with pytest.raises(RraError, match="no commit, tag or branch 'v3'"):
        fetch(GitSource(host.url("lib"), "v3"), tmp_path / "store")


def test_a_strangers_address_gets_neither_the_users_files_nor_their_login(
    host, tmp_path, monkeypatch
):
    commit, store = host.commit("lib", {"a": "1"}), tmp_path / "store"
    host.login, copy = "me:secret", host.folder / "lib"
    signed_in = host.address.replace("//", "//me:secret@")
    settings = f'[url "{signed_in}"]\ninsteadOf = {host.address}\n'
    settings += f'[url "{host.folder}/"]\ninsteadOf = {host.address}/copied/\n'
    netrc = "machine 127.0.0.1 login me password secret\n"
    write(tmp_path / "home", {".gitconfig": settings, ".netrc": netrc})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)
    for url in (copy.as_uri(), str(copy), host.url("lib"), f"{host.address}/copied/../host/lib"):
        with pytest.raises(RraError):
            fetch(GitSource(url), store)
    assert host.logins == {""}
    assert fetch(GitSource(f"{host.address}/copied/lib"), store)[1].ref == commit


@pytest.mark.slow
def test_a_fork_is_pinned_and_the_artifact_fetches_and_checks_it(project, public, host):
    inner = {f"py/{name}": text for name, text in PACKAGE.items()}
    commit = host.commit("patched", {**inner, "py/six.py": "VERSION = 7"}, date="2023-01-01")
    host.commit("patched", {"py/six.py": "VERSION = 8"}, date="2024-06-01")
    address = f"git+{host.url('patched')}"
    files = {"requirements.txt": f"six==1.0\n{address}#subdirectory=py\n"}
    project.commit({**RUN, **files})
    results = project.build()
    assert (results.tasks[0].value, faults(results)) == (7, set())
    environment = project.manifest()["environment"]
    assert environment["packages"] == {"six": f"{address}@{commit}#subdirectory=py", "toolz": "1.0"}

    moved = shutil.copytree(project.artifact, project.root / "moved here")
    for release in public.releases["toolz"]:  # as on many mirrors
        del release["upload-time"]
    settings = {"RRA_UV": uv_program(), "UV_CACHE_DIR": project.root / "uv"}
    done = shell(moved / "verify.sh", cwd="/", **settings)
    assert done.returncode == 0, done.stderr
    lock = moved / environment["lock"]
    lock.write_text(lock.read_text().replace("# tree ", "# tree 0"))
    done = shell(moved / "setup/01_environment.sh", cwd="/", **settings)
    assert done.returncode == 1 and "not the locked tree" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("name", "value"), [("six", None), ("unused", 1)])
def test_a_fork_that_is_gone_stops_the_build_if_it_is_needed(project, public, host, name, value):
    lock = f'{{"default": {{"{name}": {{"git": "{host.url("gone")}"}}}}}}'
    task = project.write({**RUN, "Pipfile.lock": lock}).build().tasks[0]
    assert task.value == value
    assert value or ("takes six from git" in task.reason and "insteadOf" in task.reason)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("r.txt", "--extra-index-url https://me:pw@lab.test/s\nsix", ["https://lab.test/s"]),
        (
            "r.txt",
            "-f https://lab.test/w.html\n# -i https://old.test",
            ["--find-links https://lab.test/w.html"],
        ),
        ("r.txt", "-i https://pypi.org/simple\n-f /home/me\n-f file:///etc", []),
        ("env.yml", "  - pip:\n    - --index-url=https://lab.test/s", ["https://lab.test/s"]),
        ("README.md", "`pip install a \\\n -i https://lab.test/s`", ["https://lab.test/s"]),
        ("README.md", "curl -f https://lab.test/data\npip install -f https://a.test/${CUDA}", []),
        ("pyproject.toml", "[[tool.uv.index]]\nurl = 'https://lab.test/s'", ["https://lab.test/s"]),
        ("pyproject.toml", "[[tool.poetry.source]]\nname = 'PyPI'", []),
        ("pyproject.toml", "tool = 3", []),
    ],
)
def test_the_indexes_that_a_file_names(tmp_path, name, text, expected):
    write(tmp_path, {name: text})
    assert list(named_indexes(Revision(tmp_path, Hasher().tree(tmp_path)), [name])) == expected


def test_a_build_of_torch_names_its_index_and_gives_way_to_the_public_one():
    first = all_recipes(declare("r.txt", ["torch==2.1.0+cu121"]))[0]
    assert first.indexes == ("https://download.pytorch.org/whl/cu121",)
    error = "Because there is no version of torch==2.1.0+cu121 and you require it"
    assert fixed(first, error).requirements == ("torch==2.1.0", "six")


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.0", "1.0+cu121"])
def test_the_codes_own_index_goes_before_a_namesake(project, public, version, monkeypatch):
    write(project.root, {"netrc": "machine 127.0.0.1 login me password secret\n"})
    monkeypatch.setenv("NETRC", str(project.root / "netrc"))
    with PackageIndex() as own:
        own.publish("six", version, "2020-01-01", body="VERSION = 5", requires=["toolz"])
        del own.releases["six"][0]["upload-time"]
        files = {"requirements.txt": f"--extra-index-url {own.url}\nsix=={version}\n"}
        project.commit({**RUN, **files})
        own.login = "me:secret"
        assert "[environment] indexes" in project.build().tasks[0].reason
        own.login = None
        results = project.build()
    assert (results.tasks[0].value, faults(results)) == (5, set())
    assert "toolz" not in own.asked


def with_submodule(project, path, url, commit):
    (project.code / path).mkdir(parents=True)
    project.commit({".gitmodules": f'[submodule "a.b"]\npath = {path}\nurl = {url}\n'})
    project.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    project.git("commit", "-qm", "Add a submodule")
    return project.git("rev-parse", "HEAD")


@pytest.mark.slow
@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_an_empty_submodule_is_fetched_at_its_commit(project, public, host, ref):
    commit = host.commit("lib", {**PACKAGE, "six.py": "VERSION = 7", ".env": "KEY=1"})
    host.commit("lib", {"six.py": "VERSION = 8"})
    with_submodule(project.write(RUN), "third/lib", "../lib", commit)
    project.git("remote", "add", "origin", host.url("study"))
    assert project.build(ref=ref).tasks[0].value == 7
    source = project.manifest()["source"]
    assert source["submodules"] == {"third/lib": f"git+{host.url('lib')}@{commit}"}
    assert (list(source["left_out"]), source["dirty"]) == (["third/lib/.env"], False)


@pytest.mark.slow
def test_a_submodule_on_the_users_disk_is_neither_read_nor_replaced(project, public, host):
    commit = host.commit("lib", {"six.py": "VERSION = 7"})
    with_submodule(project.write(RUN), "third/six", host.folder / "lib", commit)
    task = project.build().tasks[0]
    assert task.value is None and "submodule" in task.reason
    assert not (project.artifact / "src/third/six/six.py").exists()


@pytest.mark.parametrize(
    ("script", "folders", "outside"),
    [
        ("import fast", ["c lib"], {"setuptools"}),
        ("from sim import kernel", ["sim"], {"Cython"}),
        ("from sim import plain", [], set()),
        ("try:\n    import fast\nexcept ImportError:\n    pass", [], {"fast"}),
    ],
)
def test_a_subfolders_extension_is_compiled_if_it_is_imported(tmp_path, script, folders, outside):
    files = {
        "run.py": script,
        "c lib/setup.py": "import setuptools\nsetup(ext_modules=[Extension('fast', ['f.c'])])",
        "sim/setup.py": "import Cython\nsetup(ext_modules=cythonize('*.pyx'))",
        "sim/kernel.pyx": "",
        "sim/plain.py": "",
    }
    write(tmp_path, files)
    graph = ImportGraph(Revision(tmp_path, Hasher().tree(tmp_path)))
    reach = graph.reach(Experiment(id="main", command="python run.py"))
    assert (reach.extensions, {each.top for each in reach.outside}) == (folders, outside)


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", "nvidia-nccl-cu12", "trainer"])
def test_xgboost_comes_without_nccl_unless_more_needs_it(project, public, more):
    for name in ("nvidia-nccl-cu12", "nvidia-cublas-cu12"):
        public.publish(name, "1.0", "2020-01-01", module=name.replace("-", "_"))
    public.publish("xgboost", "2.1", "2020-01-01", requires=["nvidia-nccl-cu12"])
    public.publish("trainer", "1.0", "2020-01-01", requires=["nvidia-cublas-cu12"])
    project.commit({**RUN, "requirements.txt": f"six\nxgboost==2.1\n{more}\n"})
    results = project.build()
    packages = project.manifest()["environment"]["packages"]
    assert (packages["xgboost"], "nvidia-nccl-cu12" in packages) == ("2.1", bool(more))
    assert faults(results) == set()
