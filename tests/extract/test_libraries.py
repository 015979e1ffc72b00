"""Files that the real libraries write, in one build with the network closed."""

import pytest

from rra.drafting.labelled import labelled_numbers
from rra.extract import NoValue, read_task
from tests.support.studies import plan_for

WRITE = """
    import numpy as np, pandas as pd, torch, yaml
    from torch.utils.tensorboard import SummaryWriter
    import mlflow, wandb

    val, test = np.float32([0.1, 0.3, 0.2]), np.float32([0.5, 0.914, 0.7])
    np.save("test.npy", test)
    np.save("dict.npy", {"test": test[1]})
    np.savez("arrays.npz", val=val, test=test, grid=[[1, 2], [3, 4]], huge=np.zeros(10**6))
    table = pd.DataFrame({"val": val, "test": test}, index=["a", "b", "c"])
    table.to_pickle("table.pkl")
    table.to_parquet("table.parquet")
    state = {"model": torch.nn.Linear(600, 600).state_dict(), "test": torch.tensor(test)}
    torch.save(state, "state.pt")
    torch.save(state["test"].double(), "old.pkl", _use_new_zipfile_serialization=False)
    yaml.dump({"test": test[1]}, open("numpy.yaml", "w"))
    open("twice.yaml", "w").write("a: {test: 0.914}\\nb: 1\\nb: 2\\n")

    board = SummaryWriter("runs/a")
    wandb.init(project="tiny", notes="long" * 20000)
    for step, (v, t) in enumerate(zip(val, test)):
        logged = {"val/acc": float(v), "test/acc": float(str(t))}
        board.add_scalar("val/acc", v, step)
        board.add_scalar("test/acc", t, step, new_style=True)
        wandb.log(logged)
        mlflow.log_metrics(logged, step)
    board.close()
    for folder, tag in (("runs/a", "later"), ("runs/b", "val/acc")):
        with SummaryWriter(folder) as board:
            board.add_scalar(tag, 1)
    wandb.summary["top"] = 0.914
    wandb.finish()
    mlflow.end_run()

    mlflow.set_tracking_uri("mlruns")
    for model, score in (("ours", 0.914), ("theirs", 0.5)):
        with mlflow.start_run():
            mlflow.log_param("model", model)
            mlflow.log_metric("test/acc", score)
"""
STEPS = 'key = "test/acc", best = { max = "val/acc" }'
SELECTORS = [
    'file = "test.npy", key = "1"',
    'file = "dict.npy", key = "test"',
    'file = "arrays.npz", key = "test", best = { max = "val" }',
    'file = "table.pkl", column = "test", where = { index = "b" }',
    'file = "table.parquet", column = "test", best = { max = "val" }',
    'file = "state.pt", key = "test.1"',
    'file = "numpy.yaml", key = "test"',
    'file = "twice.yaml", key = "a.test"',
    f'file = "runs/a", {STEPS}',
    f'file = "runs/a/events.*", {STEPS}',
    f'file = "wandb/latest-run", {STEPS}',
    'file = "wandb/*/*.wandb", key = "top"',
    f'file = "mlflow.db", {STEPS}',
    'file = "mlruns/0/*", column = "test/acc", where = { "_params.model" = "ours" }',
]
PLAN = '[[experiment]]\nid = "main"\ncommand = "python write.py"\n' + "".join(
    f'[[task]]\nid = "t{n}"\nextract = {{ {selector} }}\n' for n, selector in enumerate(SELECTORS)
)
PLAN += '[environment]\nconda = ["pytorch-cpu"]\n'
NEEDS = "numpy\npandas\npyarrow\ntensorboard\nwandb\nmlflow-skinny\nsqlalchemy\nalembic\npyyaml\n"


@pytest.mark.slow
def test_each_library_s_files_are_read(project):
    results = project.write(
        {"write.py": WRITE, "rra.toml": PLAN, "requirements.txt": NEEDS}
    ).build()
    assert [task.reason or task.value for task in results.tasks] == [0.914] * len(SELECTORS)
    [entry] = project.ledger("scored")
    assert not entry["network"] and list(entry["inputs"]) == ["src/write.py"]
    run = project.record / "runs" / entry["id"]

    def read(file, key, **more):
        try:
            return read_task(run, {"file": file, "key": key, **more}).value
        except NoValue as error:
            return error.code

    assert read("old.pkl", "0") == 0.5
    assert read("arrays.npz", "grid.*.1", reduce="sum") == 6
    assert read("arrays.npz", "huge", reduce="sum") == "too-large"
    assert read("twice.yaml", "b") == "ambiguous-match"
    assert read("runs", "val/acc", pick="last") == "ambiguous-match"
    assert read("runs", "test/acc", pick="last") == read("wandb", "test/acc", pick="last") == 0.7
    assert read("mlruns", "test/acc", pick="last") == 0.5
    offered = (each.selector(run, ".", 0) for each in labelled_numbers(run, ".", 0))
    files = {each.file for each in offered if each and each.key == "test/acc"}
    assert files == {"runs/a/*tfevents*", "wandb/*run-2*/*.wandb", "mlflow.db", "mlruns/0"}


@pytest.mark.slow
def test_yaml_is_read_though_the_code_needs_no_library_for_it(project):
    script = 'print("test:\\n  acc:", sum(range(9)) / 40, file=open("out.yaml", "w"))'
    plan = plan_for("python run.py", extract='file = "out.yaml", key = "test.acc"')
    assert project.write({"run.py": script, "rra.toml": plan}).build().tasks[0].value == 0.9
