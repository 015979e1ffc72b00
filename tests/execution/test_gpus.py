"""GPUs, with stand-ins for nvidia-smi, the driver's library and torch."""

import os
import tomllib

import pytest

from rra.codebase.python.imports import ImportGraph
from rra.codebase.revision import Revision
from rra.drafting.gpus import needs_gpu
from rra.records.plan import Experiment
from tests.support.studies import codes, plan_for, write

ON_GPU = "import ctypes\nprint('value:', 7 + ctypes.CDLL('libcuda.so.1').cuInit(0))\n"
ONE_GPU = "resources = { gpus = 1 }"
FALLS_BACK = "import torch\ntorch.ones(1).to('cuda' if torch.cuda.is_available() else 'cpu')\n"
FALLS_BACK += "torch.cuda.is_available() and torch.ones(1).cuda()\n"


@pytest.mark.slow
def test_a_run_gets_the_driver_and_no_other_library(project, gpus, isolating, request):
    (gpus.parent / "libprivate.so").write_text("x")
    script = ON_GPU + f"import os\nassert os.system('cat {gpus.parent}/libprivate.so')\n"
    for path in ("/proc/sys/kernel/core_pattern", f"/proc/{os.getpid()}/oom_score_adj"):
        script += f"assert os.system('true >>{path}')\n"
    project.write({"run.py": script, "rra.toml": plan_for("python run.py", ONE_GPU)})
    results = project.build(sandbox=isolating)
    if request.node.callspec.id in ("landlock_alone", "docker"):  # no /proc; no NVIDIA toolkit
        assert results.tasks[0].reason_code == "gpu-unusable"
        return
    assert results.tasks[0].value == 7 and "gpu-unused" not in codes(results)
    assert project.ledger("scored")[0]["resources"]["gpus"] == 1
    assert "Model A" in project.guide()


@pytest.mark.slow
def test_no_run_starts_while_the_driver_cannot_be_loaded(project, gpus):
    project.write({"rra.toml": plan_for("echo value: 1", ONE_GPU)})
    gpus.rename(away := gpus.with_name("away"))
    [task] = project.build().tasks
    assert (task.status, task.reason_code, task.value) == ("resource-limit", "gpu-unusable", None)
    assert "libcuda.so.1" in task.reason

    away.rename(gpus)
    results = project.build()
    assert results.tasks[0].value == 1 and "gpu-unused" in codes(results)
    assert {run["resources"]["gpus"] for run in project.ledger("scored")} == {0}
    assert "using no GPU" in project.guide()


@pytest.mark.slow
def test_a_framework_that_cannot_compute_on_the_gpu_is_named(project, gpus, index):
    body = "def ones(*_, **__):\n    raise RuntimeError('no kernel image is available')\n"
    index.publish("torch", "1.0", "2020-01-01", body=body)
    plan = plan_for("python run.py", ONE_GPU)
    project.write({"run.py": "import torch\nprint('value: 1')", "rra.toml": plan})
    [task] = project.build().tasks
    assert task.reason_code == "gpu-unusable" and "no kernel image" in task.reason


@pytest.mark.slow
def test_the_option_overrides_a_plan_and_is_remembered(project, gpus):
    script = ON_GPU.replace("7", "len(__import__('os').environ['CUDA_VISIBLE_DEVICES'])")
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")})
    assert project.build(gpus=2).tasks[0].value == len("0,1")
    runs = project.ledger("scored")
    assert project.build().tasks[0].value == len("0,1") and project.ledger("scored") == runs


@pytest.mark.slow
def test_a_draft_asks_for_the_gpu_that_the_code_needs(project, gpus):
    script = "class Model:\n    cuda = lambda self: 0\nModel().cuda()\n"
    script += ON_GPU.replace("value", "accuracy")
    project.write({"run.py": script})
    assert project.build(command="python run.py").tasks[0].value == 7
    [experiment] = tomllib.loads((project.record / "plan.toml").read_text())["experiment"]
    assert experiment["resources"] == {"gpus": 1}


@pytest.mark.parametrize(
    ("command", "script", "needed", "usable"),
    [
        ("python run.py", "import model", 1, 1),
        ("python run.py", "print(1)", 0, 0),
        ("python run.py", FALLS_BACK, 0, 1),
        ("python run.py", "import flash_attn", 1, 1),
        ("torchrun --nproc_per_node=4 run.py", "import model", 4, 4),
        ("torchrun --nproc_per_node=4 run.py", "print(1)", 0, 0),
        ("sbatch job.sh", "print(1)", 2, 2),
    ],
)
def test_how_many_gpus_a_command_asks_for(tmp_path, command, script, needed, usable):
    files = {"run.py": script, "model.py": "import torch\ntorch.ones(1).cuda()\n"}
    files["job.sh"] = "#!/bin/bash\n#SBATCH --gres=gpu:a100:2\npython run.py\n"
    write(tmp_path, files)
    graph, experiment = (
        ImportGraph(Revision(tmp_path, dict.fromkeys(files, ""))),
        Experiment(id="a", command=command),
    )
    assert [needs_gpu(graph, experiment, may=may) for may in (False, True)] == [needed, usable]
