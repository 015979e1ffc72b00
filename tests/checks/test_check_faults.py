"""Each kind of fault in its smallest form, and the change that makes it healthy.

A case is the files, every finding that they give, and the replacements that leave none.
"""

import pytest

from tests.support.checks import found, notebook

REQ, ENV = "requirements.txt", "environment.yml"
PARSER = "import argparse\np = argparse.ArgumentParser()\np.add_argument({})\na = p.{}()\n{}\n"
LR = PARSER.format("'--lr', type=float", "parse_args", "print(a.lr)")
TORCH = {REQ: "torch"}
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
SEEDED = "import random\nrandom.seed(a.seed)\nprint(random.random())"
TAGGED = {"metadata": {"tags": ["parameters"]}}
SHOWN = {"outputs": [{"output_type": "stream", "name": "stdout", "text": ["1"]}]}


def readme(*commands):
    return {"README.md": "```\n" + "\n".join(commands) + "\n```\n"}


def seeded(body):
    return {"train.py": PARSER.format("'--seed', type=int, default=0", "parse_args", body)}


# fmt: off
CASES = {
    "freeze-with-paths": (
        {REQ: "tqdm\nsix @ file:///build/six_17/src"}, "error absolute-path requirements.txt:2",
        {REQ: "tqdm\nsix==1.16.0"}),
    "conda-list-as-requirements": (
        {REQ: "# conda\nnumpy=1.21.2=py39h0_0\ntqdm=4.62.3=pypi_0"},
        "error requirement-invalid requirements.txt:2", {REQ: "numpy==1.26.4\ntqdm==4.62.3"}),
    "export-of-one-system": (
        {ENV: "dependencies:\n- python=3.9\n- libcxx=12.0.0=habc_0\n- appnope=0.1.2"},
        "warning platform-bound environment.yml:3", {ENV: "dependencies:\n- python=3.9"}),
    "pip-half-lost": (
        {ENV: "dependencies:\n- python", "run.py": "import einops"},
        "error undeclared-dependency run.py:1",
        {ENV: "dependencies:\n- python\n- pip:\n  - einops==0.3"}),
    "no-dependency-file": (
        {"run.py": "import os\nimport numpy"}, "warning undeclared-dependency run.py:2",
        readme("pip install numpy")),
    "utf-16": (
        {REQ: "numpy\r\n".encode("utf-16"), "run.py": "import numpy"},
        "note file-encoding requirements.txt:1", {REQ: "numpy\r\n".encode("utf-8-sig")}),
    "phantom-entry": (
        {REQ: "six\npkg-resources==0.0.0"}, "error requirement-invalid requirements.txt:2",
        {REQ: "six"}),
    "standard-library": (
        {REQ: "json\nrandom"},
        "error requirement-invalid requirements.txt:1, "
        "error requirement-invalid requirements.txt:2",
        {REQ: "argparse\ndataclasses; python_version < '3.7'"}),
    "tagged-pin": (
        {REQ: "torch==1.13.1+cu117", ".python-version": "3.10"},
        "error requirement-invalid requirements.txt:1",
        {REQ: "--extra-index-url https://example.org/cu117\ntorch==1.13.1+cu117"}),
    "files-disagree": (
        {ENV: "dependencies:\n- python=3.9\n- scipy=1.7", REQ: "six\nscipy==1.10.1"},
        "warning declarations-disagree requirements.txt:2", {REQ: "scipy==1.7.3"}),
    "pins-cannot-coexist": (
        {REQ: "pandas==2.0.3\nnumpy==1.19.5", ".python-version": "3.9"},
        "error pins-conflict requirements.txt:2", {REQ: "pandas==2.0.3\nnumpy==1.24.4"}),
    "pinned-twice": (
        {REQ: "six==1.0\n-r more.txt", "more.txt": "six>=1.5"}, "error pins-conflict more.txt:1",
        {"more.txt": "six>=0.5"}),
    "torchvision-for-another-torch": (
        {REQ: "torch==2.3.0\ntorchvision==0.17.0"}, "error pins-conflict requirements.txt:1",
        {REQ: "torch==2.3.0\ntorchvision==0.18.0"}),
    "no-python-version": (
        {REQ: "numpy==1.21.6"}, "warning python-version requirements.txt:1",
        {"README.md": "Tested with Python 3.9."}),
    "python-too-new": (
        {REQ: "numpy==1.21.6", ".python-version": "3.12"},
        "error python-version requirements.txt:1", {".python-version": "3.10"}),
    "build-tool-drifted": (
        {"setup.py": "import pkg_resources\nfrom setuptools import setup\nsetup()"},
        "warning build-import setup.py:1",
        {"pyproject.toml": '[build-system]\nrequires = ["setuptools<80"]'}),
    "build-imports-torch": (
        {"ops/setup.py": "import setuptools, torch\nsetuptools.setup()", **TORCH},
        "warning build-import ops/setup.py:1", readme("pip install --no-build-isolation ./ops")),
    "aged-include": (
        {ENV: "dependencies:\n- pip:\n  - -r file:extra.txt", "extra.txt": "six"},
        "error requirement-invalid environment.yml:3",
        {ENV: "dependencies:\n- pip:\n  - -r extra.txt"}),
    "absent-include": (
        {REQ: "-r base.txt"}, "error requirement-invalid requirements.txt:1", {"base.txt": "six"}),
    "broken-yaml": (
        {ENV: "dependencies:\n- six\n\t- tqdm"}, "error requirement-invalid environment.yml:3",
        {ENV: "dependencies:\n- six"}),
    "system-library": (
        {REQ: "opencv-python", "run.py": "import cv2", "Dockerfile": "FROM python:3.12-slim"},
        "warning system-library Dockerfile:1", {REQ: "opencv-python-headless"}),
    "names-differ": (
        {REQ: "scikit-image\nsklearn\nPyYAML", "run.py": "import skimage, sklearn, yaml"},
        "error requirement-invalid requirements.txt:2",
        {REQ: "scikit_image\nscikit-learn\nPyYAML"}),
    "namesake": (
        {REQ: "clip", "run.py": "import clip\nclip.load('x')"},
        "warning wrong-package requirements.txt:1", {REQ: "git+https://example.org/lab/CLIP.git"}),
    "plain-opencv": (
        {REQ: "opencv-python-headless", "run.py": "import cv2\ncv2.ximgproc.thinning(0)"},
        "error wrong-package run.py:2", {REQ: "opencv-contrib-python-headless"}),
    "never-imported": (
        {REQ: "pandas", "t.xlsx": "", "run.py": "import pandas as pd\npd.read_excel('t.xlsx')"},
        "warning undeclared-dependency run.py:2", {REQ: "pandas\nopenpyxl"}),
    "never-committed": (
        {REQ: "six", "run.py": "from data_helpers import load"}, "error source-missing run.py:1",
        {"data_helpers.py": "def load(): pass"}),
    "submodule-never-committed": (
        {"nets/__init__.py": "from .small import Net", "run.py": "import nets"},
        "error source-missing nets/__init__.py:1", {"nets/small.py": "class Net: pass"}),
    "function-never-committed": (
        {"steps.py": "def fit(): pass", "run.py": "from steps import score"},
        "error source-missing run.py:1", {"steps.py": "def score(): pass"}),
    "python-2": (
        {"old.py": 'import os\nprint "hi"\nopen("/home/ann/x.csv")'},
        "error absolute-path old.py:3, warning python-2 old.py:2", {"old.py": 'print("hi")'}),
    "unparsable": (
        {"run.py": "x = 1\ndef broken(:"}, "error syntax-error run.py:2", {"run.py": "x = 1"}),
    "removed-name": (
        {REQ: "numpy", "run.py": "import numpy as np\nnp.zeros(2, dtype=np.float)"},
        "warning removed-api run.py:2", {REQ: "numpy<1.24"}),
    "authors-path": (
        {"run.py": 'ROOT = "/mnt/lab/proj"\nopen(ROOT + "/data/train.csv")'},
        "error absolute-path run.py:1",
        {"run.py": 'ROOT = "."\nopen(ROOT + "/data/train.csv")', "data/train.csv": ""}),
    "path-of-a-container": (
        {"run.py": "open('/app/x.csv')"}, "error absolute-path run.py:1",
        {"Dockerfile": "FROM python:3.12\nWORKDIR /app"}),
    "authors-path-in-a-config": (
        {"config.yaml": "lr: 1\ndata: /scratch/ann/set"}, "warning absolute-path config.yaml:2",
        {"config.yaml": "# was /scratch/ann/set\ndata: /path/to/set"}),
    "assumed-folder": (
        {"tools/run.py": "open('../data/x.csv')", "data/x.csv": "",
         **readme("python tools/run.py")},
        "error working-folder tools/run.py:1", readme("cd tools", "python run.py")),
    "absent-input": (
        {"run.py": "open('data/x.csv')"}, "warning missing-file run.py:1",
        {"README.md": "Put the survey's answers in data/x.csv."}),
    "absent-output-folder": (
        {"run.py": "open('out/m.json', 'w')"}, "error output-folder run.py:1",
        {"run.py": "import os\nos.makedirs('out', exist_ok=True)\nopen('out/m.json', 'w')"}),
    "refused-download": (
        {"w.npz": "<!DOCTYPE html><title>Sign in</title>"}, "error page-as-data w.npz:1",
        {"w.npz": b"PK\3\4"}),
    "lfs-pointer": ({"x.csv": POINTER}, "error lfs-pointer x.csv:1", {"x.csv": "version,size\n"}),
    "gpu-assumed": (
        {"run.py": "import torch\ntorch.ones(1).cuda()", **TORCH}, "warning gpu-assumed run.py:2",
        {"run.py": "import torch\nif torch.cuda.is_available():\n    torch.ones(1).cuda()"}),
    "gpu-count": (
        {"go.sh": "torchrun --nproc_per_node 8 \\\n run.py", "run.py": ""},
        "warning gpu-fixed go.sh:1", {"go.sh": "torchrun --nproc_per_node $GPUS run.py"}),
    "gpu-index": (
        {"run.py": "import os\nos.environ['CUDA_VISIBLE_DEVICES'] = '3'"},
        "warning gpu-fixed run.py:2", {"run.py": "import os\nos.environ['OMP_NUM_THREADS'] = '3'"}),
    "old-wheel": (
        {ENV: "dependencies:\n- cudatoolkit=10.2"}, "warning old-cuda environment.yml:2",
        {ENV: "dependencies:\n- cudatoolkit=11.3"}),
    "kernel-name": (
        {"a.ipynb": notebook("1", kernel="my-lab-env")}, "warning notebook-kernel a.ipynb",
        {"a.ipynb": notebook("1")}),
    "cell-order": (
        {"a.ipynb": notebook("print(k)", "k = 3")}, "error cell-order a.ipynb:9",
        {"a.ipynb": notebook("def f():\n    return k", "k = 3", "print([n for n in f()])")}),
    "colab": (
        {"a.ipynb": notebook("from google.colab import drive")}, "error colab-only a.ipynb:9",
        {"a.ipynb": notebook("try:\n    import google.colab\nexcept ImportError:\n    pass")}),
    "parameter-not-applied": (
        {"a.ipynb": notebook(("seed = 1", TAGGED), "seed = 0")},
        "error parameter-overridden a.ipynb:22",
        {"a.ipynb": notebook(("seed = 1", TAGGED), "seed = int(seed)")}),
    "unknown-magic": (
        {"a.ipynb": notebook("%nosuchmagic")}, "error unknown-magic a.ipynb:9",
        {"a.ipynb": notebook("%matplotlib inline\nfiles = !ls", "x = ('%d'\n%len(files))")}),
    "shell-line-fails": (
        {"a.ipynb": notebook("!false")}, "warning failure-hidden a.ipynb:9",
        {"a.ipynb": notebook("!ls \\\n  -l")}),
    "kernel-killed": (
        {"a.ipynb": notebook("import os\nos._exit(9)")}, "error notebook-exits a.ipynb:10",
        {"a.ipynb": notebook("import os")}),
    "argparse-in-a-cell": (
        {"a.ipynb": notebook("import argparse\nargparse.ArgumentParser().parse_args()")},
        "error notebook-argv a.ipynb:10",
        {"a.ipynb": notebook("import argparse\nargparse.ArgumentParser().parse_args([])")}),
    "outputs-of-no-run": (
        {"a.ipynb": notebook(("1", {"execution_count": 7}), ("2", {"execution_count": 2} | SHOWN))},
        "note notebook-outputs a.ipynb:26",
        {"a.ipynb": notebook(("1", {"execution_count": 1} | SHOWN))}),
    "own-address": (
        {"x.pkl": "", "README.md": "git clone https://github.com/lab/study",
         "run.py": "URL = 'https://github.com/lab/study/raw/master/x.pkl'"},
        "warning own-url run.py:1",
        {"run.py": "URL = 'https://github.com/others/data/raw/master/x.pkl'"}),
    "shipped-result": (
        {"result.json": "{}", "run.py": "open('result.json', 'w')"}, "note stale-output run.py:1",
        {"run.py": "open('fresh.json', 'w')"}),
    "shipped-cache": (
        {"cache.pkl": "", "run.py": "import os\nif os.path.exists('cache.pkl'):\n"
         "    open('cache.pkl', 'rb')\nelse:\n    open('cache.pkl', 'wb')"},
        "warning stale-output run.py:2", {"run.py": "open('cache.pkl', 'rb')"}),
    "pipe-hides-failure": (
        {"go.sh": "set -e\nfalse | tee log"}, "warning failure-hidden go.sh:2",
        {"go.sh": "set -eo pipefail\nfalse | tee log"}),
    "tracker-login": (
        {REQ: "wandb", "run.py": "import wandb\nwandb.init()"}, "warning tracker-login run.py:2",
        {"run.py": "import wandb\nwandb.init(mode='offline')"}),
    "debugger": (
        {"run.py": "import pdb\npdb.set_trace()"}, "error interactive-prompt run.py:2",
        {"run.py": "import pdb\n# pdb.set_trace()"}),
    "prompt": (
        {"run.py": "def main():\n    input()\nif __name__ == '__main__':\n    main()"},
        "warning interactive-prompt run.py:2", {"run.py": "def f(input):\n    input()\nf(int)"}),
    "plot-window": (
        {REQ: "matplotlib", "run.py": "import matplotlib.pyplot as plt\nplt.show()\nprint(1)"},
        "warning plot-window run.py:2", readme("MPLBACKEND=Agg python run.py")),
    "forced-backend": (
        {REQ: "matplotlib", "run.py": "import matplotlib\nmatplotlib.use('TkAgg')"},
        "warning forced-backend run.py:2", {"run.py": "import matplotlib\nmatplotlib.use('Agg')"}),
    "job-left-behind": (
        {"go.sh": "sleep 2 & echo ok"}, "warning background-job go.sh:1",
        {"go.sh": "sleep 2 2>&1 && echo 'a & b'"}),
    "seed-unused": (seeded("print(1)"), "warning seed-ignored train.py:3", seeded(SEEDED)),
    "seed-only-printed": (
        seeded("print(f'seed {a.seed}')"), "warning seed-ignored train.py:3",
        seeded(f"print(a.seed)\n{SEEDED}")),
    "seed-goes-nowhere": (
        seeded("import random\nrow = {'seed': a.seed, 'x': random.Random(0).random()}"),
        "warning seed-ignored train.py:3",
        seeded("import random\ndef draw(n):\n    return random.Random(n).random()\ndraw(a.seed)")),
    "seed-undone": (
        seeded(f"{SEEDED}\nrandom.seed(0)"), "warning seed-ignored train.py:8", seeded(SEEDED)),
    "no-seed": (
        {"run.py": "import random\nrandom.random()"}, "note unseeded run.py:2",
        {"run.py": "import random\nrandom.Random(3).random()"}),
    "directory-order": (
        {"run.py": "import os\ndef split(d):\n    return os.listdir(d)[:80]"},
        "warning directory-order run.py:3",
        {"run.py": "import os\ndef split(d):\n    n = os.listdir(d)\n"
         "    n.sort()\n    return n[:80]"}),
    "directory-order-in-a-loop": (
        {"run.py": "import glob\nxs = []\nfor f in glob.glob('*'):\n    xs.append(f)\nxs[:8]"},
        "warning directory-order run.py:3",
        {"run.py": "import glob, os\nfor f in glob.glob('*'):\n    os.remove(f)"}),
    "set-order": (
        {"run.py": 'names = list({"a", "b", "c", "d"})'}, "warning set-order run.py:1",
        {"run.py": 'names = sorted({"a", "b"})\nsizes = list({1, 2})\n1 in {"a", "b"}'}),
    "gpu-noise": (
        {"run.py": "import torch\ntorch.manual_seed(0)\ntorch.backends.cudnn.benchmark = True",
         **TORCH},
        "note nondeterministic run.py:3", {"run.py": "import torch\ntorch.manual_seed(0)"}),
    "spread": (
        {REQ: "numpy", "run.py": "import numpy as np\nprint(f'2 ± {np.std([1, 2, 3])}')"},
        "note spread-formula run.py:2",
        {"run.py": "import numpy as np\nprint(f'2 ± {np.std([1, 2, 3], ddof=1)}')"}),
    "stale-flag": (
        {"train.py": LR, **readme("python train.py --rate 0.1")}, "error stale-command README.md:2",
        readme("python train.py --lr 0.1")),
    "swallowed-flag": (
        {"train.py": LR.replace("a = p.parse_args", "a, _ = p.parse_known_args"),
         "go.sh": "python train.py --rate 1"},
        "error stale-command go.sh:1", {"go.sh": "python train.py --lr 1"}),
    "required-flag": (
        {"train.py": PARSER.format("'--to', required=True); p.add_argument('x'", "parse_args", "a"),
         **readme("python train.py data/a")},
        "error stale-command README.md:2", readme("python train.py data/...")),
    "absent-script": (
        {"train.py": LR, **readme("python main.py --lr 1")}, "error stale-command README.md:2",
        readme("git clone https://example.org/a", "git clone https://example.org/b",
               "python b.py")),
    "no-parser": (
        {"train.py": "print(1)", **readme("python train.py --lr 1")},
        "error stale-command README.md:2", {"train.py": "import sys\nprint(sys.argv)"}),
    "absent-module": (
        {"study/__init__.py": "", **readme("python -m study.train")},
        "error stale-command README.md:2", {"study/train.py": ""}),
    "absent-config": (
        {"train.py": PARSER.format("'--config'", "parse_args", "a.config"), "set/a.yaml": "",
         **readme("python train.py --config set/b.yaml")},
        "warning stale-command README.md:2", {"set/b.yaml": ""}),
    "stale-plan": (
        {"train.py": LR, "rra.toml": '[[experiment]]\nid = "a"\ncommand = "python gone.py"'},
        "error stale-command rra.toml:3", {"gone.py": ""}),
    "broken-plan": (
        {"rra.toml": '[[experiment]]\nid = "a"'}, "error plan-invalid rra.toml",
        {"rra.toml": '[[experiment]]\nid = "a"\ncommand = "true"'}),
    "bool-flag": (
        {"train.py": PARSER.format("'--aug', type=bool", "parse_args", "print(a.aug)"),
         **readme("python train.py --aug False")},
        "error bool-flag README.md:2, warning bool-flag train.py:3",
        {"train.py": PARSER.format("'--aug', choices=['True', 'False']", "parse_args", "a.aug")}),
    "best-of-test": (
        {"run.py": "test_scores = val_scores = [1]\nprint(max(test_scores))"},
        "warning test-selection run.py:2",
        {"run.py": "test_scores = val = [1]\nprint(test_scores[val.index(max(val))])"}),
    "best-of-test-in-each-run": (
        {"run.py": "def f(top, test_scores, i):\n    top[i] = max(test_scores[i, :])"},
        "warning test-selection run.py:2",
        {"run.py": "def f(y_pred, test_scores, i):\n    y_pred[i] = max(test_scores[i, :])"}),
    "best-epoch-of-test": (
        {"run.py": "def f(test_acc, best):\n    if test_acc > best:\n        return test_acc"},
        "warning test-selection run.py:2",
        {"run.py": "def f(val, test_acc, best):\n    if val > best:\n        return test_acc"}),
    "best-epoch-by-its-loader": (
        {"run.py": "def f(run, test_loader, best):\n    acc = run(test_loader)\n    if acc > best:"
         "\n        return acc"},
        "warning test-selection run.py:3",
        {"run.py": "def f(test, val_loader, best):\n    test_acc = test(val_loader)\n"
         "    if test_acc > best:\n        return test_acc"}),
    "test-rows-dropped": (
        {"run.py": "def f(Loader, rows):\n    test_loader = Loader(rows, 4, drop_last=True)"},
        "warning test-rows-dropped run.py:2",
        {"run.py": "def f(Loader, rows):\n    train_loader = Loader(rows, 4, drop_last=True)"}),
}
# fmt: on


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_found_and_its_twin_is_clean(tmp_path, name):
    files, expected, healthy = CASES[name]
    assert found(tmp_path, files) == expected.split(", ")
    assert found(tmp_path, healthy) == []
