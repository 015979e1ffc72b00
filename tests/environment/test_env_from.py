"""`--env-from`, on environments that uv really makes, from an index and git on loopback."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import rra
from rra.base.files import sha256_bytes
from rra.base.layout import Layout
from rra.environment.existing.own_packages import own_installs
from rra.environment.existing.reader import read_environments
from rra.environment.existing.recipe import Selection
from rra.environment.interpreters import Interpreters
from rra.environment.recipe_fixes import fixed_exactly, version_fixes
from rra.execution.interpreter import own_interpreter, uv_program
from rra.records.plan import Overrides
from rra.records.survey import Survey
from tests.support.git_server import GitServer
from tests.support.package_index import PackageIndex
from tests.support.studies import faults, plan_for, shell, write

MINOR = own_interpreter().minor
SITE = f"lib/python{MINOR}/site-packages"
BACKEND = """
    import os, tomllib, zipfile
    def build_wheel(folder, *_, editable=False, **__):
        name = tomllib.load(open("pyproject.toml", "rb"))["project"]["name"]
        with zipfile.ZipFile(f"{folder}/{name}-9-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.pth", os.getcwd()) if editable else wheel.write(f"{name}.py")
            info = f"{name}-9.dist-info"
            said = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 9\\n"
            wheel.writestr(f"{info}/METADATA", said)
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
            wheel.writestr(f"{info}/RECORD", "".join(f"{n},,\\n" for n in wheel.namelist()))
        return f"{name}-9-py3-none-any.whl"
    def build_editable(folder, *_, **__):
        return build_wheel(folder, editable=True)
"""


def package(name, code="VALUE = 1\n"):
    project = f"[project]\nname = '{name}'\nversion = '9'\n[build-system]\nrequires = []\n"
    project += "build-backend = 'backend'\nbackend-path = ['.']\n"
    return {"pyproject.toml": project, "backend.py": BACKEND, f"{name}.py": code}


def uv(*arguments):
    command = [uv_program(), "--no-config", "--no-cache", "-q", *map(str, arguments)]
    subprocess.run(command, check=True)


def venv(folder, *packages):
    if not folder.exists():
        uv("venv", "--python", own_interpreter().path, folder)
    if packages:
        uv("pip", "install", "--python", folder, "--no-deps", *packages)
    return folder


def clone(url, folder):
    subprocess.run(["git", "clone", "-q", url, folder], check=True)
    return folder


def dist(name, version="1.0", *, requires=(), origin=None, installer="pip", site=SITE):
    """The files that an installer leaves."""
    info, code = f"{site}/{name}-{version}.dist-info", "X = 1\n"
    said = f"Name: {name}\nVersion: {version}\n" + "".join(
        f"Requires-Dist: {r}\n" for r in requires
    )
    return {
        f"{site}/{name}.py": code,
        f"{info}/METADATA": said,
        f"{info}/INSTALLER": installer,
        f"{info}/RECORD": f"{name}.py,sha256={sha256_bytes(code.encode())},{len(code)}\n",
        **({f"{info}/direct_url.json": json.dumps(origin)} if origin else {}),
    }


def from_conda(name, version, *, depends=(), files=None, channel="conda-forge", **more):
    paths = [
        {"_path": path, "path_type": "hardlink", "sha256": sha256_bytes(text.encode())}
        for path, text in (files or {}).items()
    ]
    record = {"name": name, "version": version, "build": "b0", "channel": channel, **more}
    record |= {"depends": depends, "files": [*(files or ())], "paths_data": {"paths": paths}}
    return {f"conda-meta/{name}-{version}-b0.json": json.dumps(record), **(files or {})}


def in_r(name, version="1.0", *, library="lib/R/library", **fields):
    said = {"Package": name, "Version": version, **fields, "Built": "R 4.1.3; ; 2024-01-01; unix"}
    text = "".join(f"{key}: {value}\n" for key, value in said.items())
    return {f"{library}/{name}/DESCRIPTION": text, f"{library}/{name}/Meta/package.rds": ""}


@pytest.fixture
def host(tmp_path):
    with GitServer(tmp_path / "host") as served:
        yield served


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The selection from some folders, and all its faults."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "code").mkdir()

    def reading(*prefixes, modules=(), survey=None, **planned):
        given = [str(tmp_path / each) for each in prefixes]
        layout, own = Layout(tmp_path / "out"), [tmp_path / "code"]
        snapshot, found = read_environments(given, own, layout, lambda _: [])
        selection = Selection(snapshot, Overrides(**planned), survey or Survey(), modules)
        return selection, found + selection.faults()

    return reading


def recipe_of(selection, files=()):
    return selection.recipe(Interpreters(), lambda _: [{"filename": each} for each in files])


def made(tmp_path, files, settings=""):
    write(tmp_path / "env", {"pyvenv.cfg": f"version = {MINOR}.0\n{settings}", "bin/python": ""})
    write(tmp_path / "env", files)


@pytest.mark.slow
def test_what_worked_is_locked_kept_and_locked_again(project, index, host, tmp_path):
    for version in ("1.0", "2.0", "3.0"):
        index.publish("six", version, "2030-01-01")
    index.publish("odd-name", "1.0", "2020-01-01", module="odd", requires=["six<2", "absent"])
    commit = host.commit("fork", package("fork"))
    cloned = host.commit("tool", package("tool", "VALUE = 10\n"))
    script = """
        import fork, odd, own, six, tool
        from importlib.metadata import version
        print("value:", float(six.VERSION) + fork.VALUE + tool.VALUE + int(version("own")))
    """
    files = {"run.py": script, "requirements.txt": "six==1.0\n", **package("own")}
    project.commit(files | {"rra.toml": plan_for("python run.py")})
    local = ("-e", project.code, clone(host.url("tool"), tmp_path / "tool"))
    env = venv(tmp_path / "env", "six==2.0", "odd-name", *local)
    origin = {"url": host.url("fork"), "vcs_info": {"vcs": "git", "commit_id": commit}}
    write(env, dist("fork", "9", origin=origin) | dist("pip") | dist("setuptools"))
    host.commit("fork", package("fork", "VALUE = 100\n"))

    results = project.build(env_from=env / "bin/python")
    assert (results.tasks[0].value, faults(results)) == (22, {"other-versions"})
    assert "six==1.0 (it has 2.0)" in "".join(each.message for each in results.findings)
    assert project.manifest()["environment"]["packages"] == {
        "fork": f"git+{host.url('fork')}@{commit}",
        "odd-name": "1.0",
        "six": "2.0",
        "tool": f"git+{host.url('tool')}@{cloned}",
    }
    assert "No date limits them" in project.guide() and "as of" not in project.guide()
    assert rra.validate(project.artifact).findings == ()
    shipped = (path for path in project.artifact.rglob("*") if path.is_file())
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in shipped)

    (env / SITE / "sitecustomize.py").write_text("import six")
    with pytest.raises(rra.RraError, match=r"sitecustomize\.py is of no package"):
        project.build(env_from=env)
    assert project.build().tasks[0].value == 22 and len(project.ledger("scored")) == 1
    (env / SITE / "sitecustomize.py").unlink()
    assert project.build(env_from=venv(env, "six==3.0")).tasks[0].value == 23


@pytest.mark.slow
def test_a_build_from_pips_folder_is_locked_and_found_again(project, index, tmp_path, monkeypatch):
    index.publish("torch", "2.0", "2020-01-01", requires=["nvidia-cublas"])
    maker = PackageIndex()
    with maker:
        maker.publish("torch", "2.0+cpu", "2020-01-01")
        write(tmp_path / "wheels", maker.files)
        monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path / "wheels"))
        script = "import torch\nprint('value:', len(torch.VERSION))"
        project.write({"run.py": script, "rra.toml": plan_for("python run.py")})
        env = venv(tmp_path / "env", *(tmp_path / "wheels").iterdir())
        assert project.build(env_from=env).tasks[0].value == len("2.0+cpu")
        [lock] = project.artifact.glob("setup/requirements-*.lock")
        address = "https://download.pytorch.org/whl/cpu/torch-2.0%2Bcpu-py3-none-any.whl"
        assert f"# build {address}\n" in lock.read_text() and "wheels" not in lock.read_text()
        monkeypatch.delenv("UV_FIND_LINKS")
        [wheel] = maker.files
        lock.write_text(lock.read_text().replace(address, f"{maker.address}/files/{wheel}"))
        for name, is_asked in (("wheels", False), ("nothing", True)):
            settings = {"ENV_ROOT": tmp_path / f"with-{name}", "PIP_FIND_LINKS": tmp_path / name}
            settings |= {"RRA_UV": uv_program(), "RRA_PYTHON": sys.executable, "UV_NO_CACHE": 1}
            done = shell("setup/01_environment.sh", cwd=project.artifact, **settings)
            assert (done.returncode, bool(maker.asked)) == (0, is_asked), done.stderr


@pytest.mark.slow
def test_every_fault_is_told_at_once_and_the_plan_can_answer_each(read, tmp_path, host):
    host.commit("tool", package("tool"))
    write(clone(host.url("tool"), tmp_path / "tool"), {"tool.py": "VALUE = 2"})
    write(tmp_path / "loose", package("loose"))
    unpushed = {"url": host.url("tool"), "vcs_info": {"vcs": "git", "commit_id": "a" * 40}}
    files = dist("edited") | dist("healthy") | dist("fork", origin=unpushed)
    for name in ("tool", "loose"):
        files |= dist(name, origin={"url": (tmp_path / name).as_uri(), "dir_info": {}})
    files |= dist("built", origin={"url": "file:///built-1.0-py3-none-any.whl", "archive_info": {}})
    made(tmp_path, files | {f"{SITE}/edited.py": "X = 2\n"})
    _, found = read("env", "nowhere", "code")
    wanted = ["nowhere does not exist", "code is no environment", "which no index has"]
    wanted += ["site-packages/edited.py", "cannot be fetched", "is no clone", "tool/tool.py"]
    assert len(found) == len(wanted) and all(map(str.__contains__, found, wanted)), found
    planned = ("built", "edited==1.0", "fork", "loose", f"tool @ git+{host.url('tool')}@main")
    selection, found = read("env", packages=(*planned, "healthy>=0.5"))
    assert not found and recipe_of(selection).forks == planned[-1:]
    assert {"healthy==1.0", "built", "tool"} <= set(recipe_of(selection).requirements)
    assert "healthy>=2" in recipe_of(read("env", packages=("healthy>=2",))[0]).requirements


def test_a_clone_that_moved_on_after_the_install_is_not_taken_for_it(read, tmp_path, host):
    host.commit("tool", package("tool", "X = 1\n"))
    origin = {"url": clone(host.url("tool"), tmp_path / "tool").as_uri(), "dir_info": {}}
    made(tmp_path, dist("tool", origin=origin))
    assert read("env")[1] == []
    host.commit("tool", {"tool.py": "X = 2\n"})
    subprocess.run(["git", "-C", tmp_path / "tool", "pull", "-q"], check=True)
    assert "site-packages/tool.py" in read("env")[1][0]


def test_of_a_system_and_of_rra_only_what_the_code_needs_is_locked(read, tmp_path):
    system = dist("used", requires=["below (>=2011k)", "tests ; extra == 'dev'"]) | dist("below")
    system |= dist("tests") | dist("broken") | {f"{SITE}/broken.py": "X = 22\n"}
    write(tmp_path / "usr", system | {f"lib/python{MINOR}/os.py": "", "bin/python3": ""})
    own = dist("rra", requires=["ours", "both"]) | dist("ours") | dist("both") | dist("pip")
    settings = f"home = {tmp_path}/usr/bin\ninclude-system-site-packages = true\n"
    made(tmp_path, own | dist("mine", requires=["both"]) | dist("setuptools"), settings)
    selection, found = read("env", modules=("used",))
    pins = {"below==1.0", "both==1.0", "mine==1.0", "used==1.0"}
    assert not found and set(recipe_of(selection).requirements) == pins
    listed = recipe_of(selection, ["setuptools-1.0-py3-none-any.whl"])
    assert set(listed.requirements) == {*pins, "setuptools==1.0"}
    needs_pip = fixed_exactly(listed, "A run failed: No module named 'pip'")
    assert "pip" in needs_pip.requirements and "pip==1.0" in needs_pip.constraints
    assert recipe_of(read("usr", modules=("below",))[0]).requirements == ("below==1.0",)
    assert "broken.py" in read("env", modules=("broken",))[1][0]


def test_what_a_machine_patches_for_its_network_is_no_edit(read, tmp_path):
    files = dist("pip") | dist("certifi") | dist("mine", requires=["pip"])
    files[f"{SITE}/certifi-1.0.dist-info/RECORD"] += "cacert.pem,sha256=abc,1\n"
    made(tmp_path, files | {f"{SITE}/pip.py": "X = 22\n", f"{SITE}/cacert.pem": "ours"})
    selection, found = read("env")
    assert not found and "pip==1.0" in recipe_of(selection).requirements


def test_two_pythons_are_refused(read, tmp_path):
    made(tmp_path, dist("six"))
    write(tmp_path / "old", {"pyvenv.cfg": "", **dist("six", site="lib/python3.6/site-packages")})
    assert "An artifact has one Python" in read("env", "old")[1][0]


def test_conda_keeps_its_builds_and_pip_goes_on_top(read, tmp_path):
    built_at = {"url": "file:///feedstock/work", "dir_info": {}}
    files = from_conda("python", f"{MINOR}.2", files={f"lib/python{MINOR}/os.py": ""})
    for name in ("numpy", "six"):
        installed = dist(name, origin=built_at, installer="conda")
        files |= from_conda(name, "1.0", depends=["python >=3", "blas"], files=installed)
    write(tmp_path / "env", files | from_conda("blas", "3"))
    shutil.rmtree(tmp_path / "env" / SITE / "six-1.0.dist-info")
    write(tmp_path / "env", dist("six", "2.0", requires=["numpy"]))
    selection, found = read("env")
    recipe = recipe_of(selection)
    assert (found, recipe.requirements, recipe.left_out) == ([], ("six==2.0",), ("numpy",))
    assert recipe.conda == (f"python={MINOR}.2", "numpy==1.0", "six==1.0")
    assert "blas ==3 b0" in recipe.conda_builds
    other = fixed_exactly(recipe, "conda-forge cannot give numpy")
    assert "blas ==3" in other.conda_builds and version_fixes(other)
    write(tmp_path / "env", {f"{SITE}/numpy.py": "X = 3\n"})
    assert "numpy.py" in read("env")[1][0]


def test_another_channel_is_a_fault_only_where_it_gave_more_than_python(read, tmp_path):
    main = {"channel": "https://conda.test/pkgs/main"}
    python = {f"lib/python{MINOR}/os.py": ""}
    files = from_conda("python", f"{MINOR}.2", depends=["zlib"], files=python, **main)
    write(tmp_path / "env", files | from_conda("zlib", "1", **main))
    selection, found = read("env")
    assert (found, recipe_of(selection).conda) == ([], (f"python={MINOR}.2",))
    write(tmp_path / "env", from_conda("faiss", "1.7", channel="https://conda.test/lab"))
    assert "the conda channel lab, and only conda-forge" in read("env")[1][0]
    selection, found = read("env", conda=("faiss=1.8",))
    assert not found and recipe_of(selection).conda[1:] == ("faiss=1.8",)


@pytest.mark.slow
def test_an_r_package_comes_from_where_it_was_installed_from(read, tmp_path, host):
    commits = {
        name: host.commit(name, {"DESCRIPTION": f"Package: {name}\nVersion: 1.0\n", "R/a.R": "1"})
        for name in ("remote", "cloned", "named")
    }
    for name in commits:  # they are not to be found as folders
        subprocess.run(["git", "-C", host.folder / name, "rm", "-q", "DESCRIPTION"], check=True)
    clone(host.url("cloned"), tmp_path / "sources" / "any-name")
    code = {"install.R": f"remotes::install_git('{host.url('named')}')"}
    write(tmp_path / "code", code | {"pkg/DESCRIPTION": "Package: own\nVersion: 1.0\n"})
    files = from_conda("r-base", "4.1.3", files=in_r("base", "4.1.3", Priority="base"))
    files |= from_conda("r-mass", "7.3_1", depends=["r-base"], files=in_r("MASS", "7.3-1"))
    remote = {"RemoteType": "xgit", "RemoteUrl": host.url("remote"), "RemoteSha": commits["remote"]}
    files |= in_r("remote", **remote) | in_r("cloned") | in_r("named") | in_r("own")
    write(tmp_path / "env", files | in_r("public", "1.2-3", Repository="CRAN"))
    selection, found = read("env")
    recipe = recipe_of(selection)
    assert not found and len(recipe.mends) == 2
    assert set(recipe.r_sources) == {f"git+{host.url(n)}@{c}" for n, c in commits.items()}
    specs = {"r-base=4.1.3", "r-mass==7.3_1", "r-public=1.2_3", "r-cloned", "r-named", "r-remote"}
    assert set(recipe.conda) == specs
    assert own_installs(selection.snapshot, {"pkg/DESCRIPTION": ""})[1][-1].endswith(" ./pkg")

    write(tmp_path / "sources/any-name", {"R/a.R": "2", "src/Makevars": "PKG_CFLAGS = -w"})
    write(tmp_path / "library", in_r("unknown", library="."))
    edited, unknown = read("env", "library")[1]
    assert (
        "any-name/R/a.R" in edited and "src/Makevars" in edited and "OWNER/REPO@COMMIT" in unknown
    )
    assert read("env", "library", r=("lab/unknown@abc", "cloned"))[1] == []
    assert read("library")[0].snapshot.r_version == "4.1.3"


@pytest.mark.parametrize("name", ["METADATA", "RECORD", "direct_url.json", "INSTALLER"])
@pytest.mark.parametrize("content", [b"", b"\xff\xfe[\0", b"[1]", b'{"url": "x", "vcs_info": 1}'])
def test_a_damaged_file_spoils_no_other_package(read, tmp_path, name, content):
    made(tmp_path, dist("six") | dist("odd") | {f"{SITE}/odd-1.0.dist-info/{name}": content})
    os.symlink("gone", tmp_path / "env" / SITE / "gone.dist-info")
    assert "six==1.0" in recipe_of(read("env")[0]).requirements
