"""What every reader of a dependency file must do. A new one needs only its sample here."""

import json
import re

import pytest

from rra.base.tree import Hasher
from rra.codebase.dependencies import declarations
from rra.codebase.dependencies.formats import FORMATS
from rra.codebase.revision import Revision

SAMPLES = {
    "uv.lock": '[[package]]\nname = "six"\nversion = "1.16.0"\nsource.registry = "x"\n',
    "poetry.lock": '[[package]]\nname = "six"\nversion = "1.16.0"\n',
    "pdm.lock": '[[package]]\nname = "six"\nversion = "1.16.0"\n',
    "pylock.toml": '[[packages]]\nname = "six"\nversion = "1.16.0"\n',
    "pixi.lock": "environments: {default: {packages: {linux-64: [pypi: 'https://x/s']}}}\n"
    "packages:\n- {pypi: 'https://x/s', name: six, version: 1.16.0}\n",
    "pixi.toml": '[pypi-dependencies]\nsix = "==1.16.0"\n',
    "Dockerfile": "FROM debian\nRUN pip install -U \\\n  six==1.16.0\n",
    "Pipfile.lock": json.dumps({"default": {"six": {"version": "==1.16.0"}}}),
    "requirements.txt": "six==1.16.0  # why\n",
    "environment.yml": "dependencies:\n- pip:\n  - six==1.16.0\n",
    "Pipfile": '[packages]\nsix = "==1.16.0"\n',
    "pyproject.toml": '[project]\ndependencies = ["six==1.16.0"]\n',
    "setup.cfg": "[options]\ninstall_requires =\n  six==1.16.0\n",
    "setup.py": 'setup(install_requires=["six==1.16.0"])\n',
}


def pins(folder, name, content):
    (folder / name).write_bytes(content)
    found = declarations(Revision(folder, Hasher().tree(folder)), ["."], [])
    return [line for each in found for line in (*each.requirements, *each.constraints)]


@pytest.mark.parametrize("pattern", FORMATS)
def test_a_format_gives_its_pins_however_it_is_saved_and_none_when_broken(tmp_path, pattern):
    names = [name for name in SAMPLES if re.fullmatch(pattern, name)]
    assert names
    for name in names:
        (folder := tmp_path / name).mkdir()
        text = SAMPLES[name]
        for content in (text.encode(), text.replace("\n", "\r\n").encode("utf-16")):
            assert pins(folder, name, content) == ["six==1.16.0"]
        assert pins(folder, name, b"[{ = \n") == []
