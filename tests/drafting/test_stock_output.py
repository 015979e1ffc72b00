"""Output as loggers, Hydra, Lightning and W&B frame it, dated folders, and sweeps over seeds."""

import pytest

from rra.drafting.tasks import measured_tasks, runs_for
from rra.drafting.trial import Trial
from rra.extract import read_task
from tests.support.links import flags, links, paper, routes
from tests.support.studies import write

ONE = paper("Method | Accuracy\nRidge | 70.0\nWren (ours) | 81.0", title="Wren")
ACC = "test accuracy: 0.75"
AT = "2024-01-02 10:00:01,123"
OPEN = None


def printing(*lines, code=""):
    return {"main.py": f"# train accuracy\n{code}\n" + "\n".join(f"print({x!r})" for x in lines)}


def value(link):
    sure = link.sure
    return sure and round(read_task(sure.trial.folder, sure.extract.model_dump()).value, 6)


def wandb(history, summary):
    lines = ["Run history:", *history, "", "Run summary:", *summary, "", "Find logs at: ./wandb"]
    return [f"wandb: {line}" for line in ["Syncing run brisk-sea-3", *lines]]


def box(stage, *rows):
    return [f"┃ {stage} metric ┃ DataLoader 0 ┃", *(f"│ {a} │ {b} │" for a, b in rows)]


FRAMED = {
    "basic": ([f"INFO:root:{ACC}"], 0.75),
    "name-before-level": ([f"{AT} - trainer - INFO - {ACC}"], 0.75),
    "name-after-level": ([f"01/02/2024 10:00:01 - INFO - __main__ -   {ACC}"], 0.75),
    "dotted-name": ([f"{AT} - INFO - src.engine - {ACC}"], 0.75),
    "place": ([f"[{AT} fit.py:12 INFO] {ACC}"], 0.75),
    "place-after-level": ([f"{AT} [INFO] [fit.py:12] {ACC}"], 0.75),
    "transformers": ([f"[INFO|trainer.py:12] {AT} >> {ACC}"], 0.75),
    "absl": ([f"I0102 10:00:01.123456 140213 fit.py:12] {ACC}"], 0.75),
    "own-name": ([f"[{AT}][wren][INFO] - {ACC}"], 0.75),
    "rank": ([f"[{AT}][__main__][INFO] - [rank: 0] {ACC}"], 0.75),
    "multirun": ([f"[{AT}][HYDRA] Launching 1 jobs locally", f"[{AT}][HYDRA] \t#0 : ", ACC], 0.75),
    "two-methods": ([f"INFO:wren:{ACC}", "INFO:ridge:test accuracy: 0.81"], 0.75),
    "two-splits": (["INFO:test:accuracy: 0.75", "INFO:val:accuracy: 0.81"], 0.75),
    "another-method": ([f"[{AT}][teacher][INFO] - {ACC}"], OPEN),
    "another-split": ([f"{AT} - val - INFO - {ACC}"], OPEN),
    "word-after-level": ([f"{AT} - INFO - noisy - {ACC}"], OPEN),
    "two-parts": ([f"INFO:root:{ACC}", "INFO:engine:test accuracy: 0.81"], OPEN),
    "box": (["Seed set to 1", "TPU available: False", *box("Test", ("acc", 0.75))], 0.75),
    "both-boxes": (box("Validate", ("val_acc", 0.81)) + box("Test", ("test_acc", 0.75)), 0.75),
    "plain-box": (["─" * 30, "  Test metric     DataLoader 0", "─" * 30, "   acc    0.75"], 0.75),
    "validation-box": (box("Validate", ("acc", 0.81)), OPEN),
    "test-step-on-validation": (box("Validate", ("test_acc", 0.81)), OPEN),
    "two-loaders": (["┃ Test metric ┃ DataLoader 0 ┃ DataLoader 1 ┃", "│ acc │ .8 │ .7 │"], OPEN),
    "summary": (wandb(["val/acc ▁█", "test/acc ▁"], ["val/acc 0.81", "test/acc 0.75"]), 0.75),
    "summary-of-epochs": (wandb(["test/acc ▁▅█"], ["test/acc 0.81"]), OPEN),
    "summary-without-history": (wandb([], ["test/acc 0.81"]), OPEN),
    "summary-of-no-split": (wandb(["acc ▁", "test/loss ▁"], ["acc 0.81", "test/loss 2"]), OPEN),
    "two-summaries": (wandb(["test/acc ▁"], ["test/acc 0.81"]) * 2, OPEN),
}


@pytest.mark.parametrize("name", FRAMED)
def test_a_frame_is_taken_off_but_for_what_tells_numbers_apart(tmp_path, name):
    lines, expected = FRAMED[name]
    [found] = links(tmp_path, ONE, printing(*lines))
    assert value(found) == expected, found.why


def test_the_last_of_many_logged_values_is_offered(tmp_path):
    [found] = links(tmp_path, ONE, printing(*FRAMED["summary-of-epochs"][0]))
    assert [each.number.label for each in found.candidates] == ["test/acc"]


def test_a_logger_that_is_named_after_its_module_is_a_frame(tmp_path):
    files = printing(f"INFO:tides.fitting:{ACC}", code="if 0:\n    from tides import fitting")
    assert value(*links(tmp_path, ONE, files)) == 0.75


def test_the_jobs_of_a_multirun_are_told_apart_by_their_overrides(tmp_path):
    jobs = [f"[{AT}][HYDRA] \t#{n} : dataset={name}" for n, name in enumerate(["fen", "moor"])]
    text = paper("Dataset | Accuracy\nMoor | 81.0\nFen | 70.0")
    found = links(tmp_path, text, printing(jobs[0], "test accuracy: 0.5", jobs[1], ACC))
    assert [*map(value, found)] == [0.75, 0.5]


def writing(path):
    made = f"import os\nos.makedirs(os.path.dirname({path!r}))\n"
    return {"main.py": made + f"open({path!r}, 'w').write('{{\"test_accuracy\": 0.75}}')"}


@pytest.mark.parametrize(
    ("folder", "glob"),
    [
        ("outputs/2024-01-02/10-00-01", "outputs/*/*"),
        ("multirun/2024-01-02/10-00-01/3", "multirun/*/*/3"),
        ("runs/2024.01.02/100001", "runs/*/*"),
        ("runs/2024-01-02_10h00m01s", "runs/*"),
        ("runs/02-01-2024_10:00", "runs/*"),
        ("runs/Jan02_10-00-01", "runs/*"),
        ("runs/3f2b8c1e-aaaa-4bbb-8ccc-0123456789ab", "runs/*"),
        ("lightning_logs/version_7", "lightning_logs/version_7"),
    ],
)
def test_what_changes_from_run_to_run_becomes_a_glob(tmp_path, folder, glob):
    [found] = links(tmp_path, ONE, writing(f"{folder}/metrics.json"))
    assert found.sure and found.sure.extract.file == f"{glob}/metrics.json", found.why


def test_a_word_beside_the_date_still_counts(tmp_path):
    [found] = links(tmp_path, ONE, writing("runs/2024-01-02/10-00-01_pilot/metrics.json"))
    assert not found.sure and found.candidates[0].extract.file == "runs/*/*_pilot/metrics.json"


SPREAD = paper("Method | Accuracy\nOurs | 81.0 ± 0.5")
SEEDED = flags(
    "'--seed', type=int",
    "'--out'",
    "'--depth', type=int, default=1",
    prints="args.out, args.depth\nprint('test accuracy:', args.seed / 100)",
)


def swept(script):
    return {"main.py": SEEDED, "all.sh": script, "README.md": "```sh\nbash all.sh\n```"}


@pytest.mark.parametrize("more", ["", " --out runs/2/s{seed}"])
def test_the_authors_seeds_are_the_runs(tmp_path, more):
    command = "python main.py --seed {seed}" + more
    loop = f"for s in 2 12 16; do {command.format(seed='$s')}; done"
    [found] = links(tmp_path, SPREAD, swept(loop))
    route = found.sure.trial.route
    assert (route.seeded, route.seeds) == (command, [2, 12, 16])
    assert runs_for(found.claim, found.sure) == 3


def test_a_setting_that_moves_with_the_seed_makes_other_commands(tmp_path):
    loop = "for s in 2 3; do python main.py --seed $s --depth $s; done"
    [found] = links(tmp_path, SPREAD, swept(loop))
    assert not found.sure and all("--depth {" not in c.trial.route.seeded for c in found.candidates)


@pytest.mark.parametrize(
    ("text", "seeds", "expected"),
    [
        (SPREAD, "2 12 16", 0.1),
        (SPREAD, "2 2 16", OPEN),
        (ONE, "2 12 16", OPEN),
        (paper("Method | Accuracy\nOurs | 81.0", "Mean accuracy of 5 runs."), "2 12 16", OPEN),
        (paper("Method | Accuracy\nOurs | 81.0", "Median accuracy of 3 runs."), "2 12 16", OPEN),
    ],
)
def test_a_script_that_runs_whole_gives_the_mean_of_its_seeds(tmp_path, text, seeds, expected):
    script = f'cd "$(dirname "$0")"\nfor s in {seeds}; do python main.py --seed $s; done'
    [found] = links(tmp_path, text, swept(script))
    assert value(found) == expected, found.why
    assert not found.sure or runs_for(found.claim, found.sure) == 1


@pytest.mark.parametrize(
    ("arguments", "seeds"),
    [("-m seed=4,5,9", [4, 5, 9]), ("--multirun 'seed=range(1,3)'", [1, 2]), ("seed=4,5", [])],
)
def test_a_multirun_over_seeds_is_one_run_for_each(tmp_path, arguments, seeds):
    main = "import hydra\n@hydra.main(config_path='.', config_name='c')\ndef f(c):\n    c.seed\nf()"
    readme = f"```sh\npython main.py {arguments}\n```"
    [route] = routes(tmp_path, {"main.py": main, "c.yaml": "seed: 0", "README.md": readme}).written
    assert route.seeds == seeds and route.seeded.endswith("seed={seed}")


@pytest.mark.parametrize(
    ("lines", "ids"),
    [
        (["Ridge | k: 3 | acc: 0.7", "Wren | k: 3 | acc: 0.8"], ["ridge-acc", "wren-acc"]),
        (["k=3 acc: 0.7", "k=5 acc: 0.8"], ["k-3-acc", "k-5-acc"]),
        (["Ridge: acc 0.7, f1 0.6", "Wren: acc 0.8, f1 0.9"], ["ridge-f1", "wren-f1"]),
        (["INFO:ridge:acc 0.7", "INFO:wren:acc 0.8"], ["ridge-acc", "wren-acc"]),
    ],
)
def test_a_measured_task_is_named_after_its_line(tmp_path, lines, ids):
    [route] = routes(tmp_path / "code", printing(*lines)).written
    write(tmp_path, {"stdout.log": "\n".join(lines)})
    trial = Trial("main", route, route)
    trial.read(tmp_path)
    assert {task.id for task in measured_tasks(trial, set(), is_alone=True)} >= set(ids)
