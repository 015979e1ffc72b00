"""What `check` says that a study needs, and what it did not read."""

import pytest

from rra.cli.findings import opening
from tests.support.checks import checked

FORK = "https://github.com/ann/ferns"
# A kind, a file, what in it shows the need, and a twin that does not.
SIGNS = [
    ("gpu", "a.py", "model.cuda()", "model.cpu()  # not .cuda()"),
    ("gpu", "a.py", "import torch\ntorch.cuda.is_available()", "import torch"),
    ("gpu", "a.sh", "#SBATCH --gres=gpu:1", "# torchrun a.py"),
    ("download", "a.py", "from datasets import load_dataset\nload_dataset('x')",
     "def load_dataset(name): pass\nload_dataset('x')"),
    ("download", "a.py", "MNIST('.', download=True)", "MNIST('.', download=False)"),
    ("download", "a.sh", "wget https://example.org/x.zip", "wget https://example.org/miniconda.sh"),
    ("data", "README.md", "Download the dataset first.", "We download the dataset automatically."),
    ("data", "a.py", "open('data/x.csv')", "open('data/x.csv', 'w')"),
    ("key", "a.py", "import os\nos.environ['HF_TOKEN']", "PAD_TOKEN = 'PAD_TOKEN'"),
    ("git", "requirements.txt", f"ferns @ git+{FORK}@1a2b", f"# git+{FORK}"),
    ("git", "README.md", f"`pip install {FORK}/archive/v1.zip`", f"See {FORK}."),
]  # fmt: skip


@pytest.mark.parametrize(("kind", "path", "sign", "twin"), SIGNS)
def test_a_need_is_listed_with_its_place(tmp_path, kind, path, sign, twin):
    needs = checked(tmp_path / "a", {path: sign}).needs
    assert [(n.kind, n.path, n.line) for n in needs] == [(kind, path, sign.count("\n") + 1)]
    assert not checked(tmp_path / "b", {path: twin}).needs


def test_the_opening_names_needs_and_unread_files(tmp_path):
    files = {
        "a.py": "x.cuda()",
        "b.jl": "1",
        "c.py": "def (",
        "d.qmd": "```{r}\n1\n```",
        "e.py": "",
    }
    files |= {"lib/LICENSE": "", "lib/setup.py": ""} | {f"lib/m{n}.py": "" for n in range(300)}
    assert opening(checked(tmp_path, files), "my/") == [
        "Needs a GPU: CUDA, with no other way (my/a.py:1).",
        "Not read: my/lib/, my/b.jl, my/c.py, my/d.qmd.",
    ]


def test_the_chunks_of_a_quarto_document_are_read_on_their_own_lines(tmp_path):
    text = "input() is prose.\n````md\n```{python}\ninput()\n```\n````\n"
    text += "```{python}\nimport random\nrandom.seed(1)\n%time 1\ninput()\n```\n"
    result = checked(tmp_path, {"a.qmd": text, "b.py": "import random\nrandom.random()"})
    assert [(f.code, f.place) for f in result.findings] == [("interactive-prompt", "a.qmd:11")]
    assert (result.unread, result.commands) == ((), 1)
