"""A cell is tied to an output by its labels, or left open. Each script here is really run."""

import textwrap

import pytest

from rra.base.errors import RraError
from rra.drafting.labelled import labelled_numbers
from rra.drafting.selection import Choice
from rra.drafting.tasks import runs_for
from rra.extract import read_task
from tests.support.links import claims, flags, links, paper
from tests.support.studies import write

OPEN = None


def values(folder, text, files):
    """What each task would read, scaled. None where it is open."""

    def value(sure):
        workdir = sure.trial.route.experiment.workdir
        selector = sure.extract.model_dump()
        return read_task(sure.trial.folder, selector, scale=sure.scale, workdir=workdir).value

    return {each.claim.id: each.sure and value(each.sure) for each in links(folder, text, files)}


def printing(output, **more):
    return {"main.py": f"print({textwrap.dedent(output)!r})\n", **more}


ONE = paper("Method | Accuracy\nSVM [3] | 70.0\nOurs | 81.0")


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Validation Accuracy: 0.810 Test Accuracy: 0.75", 75),
        ("train acc 0.81\nval acc 0.81\ntest acc 0.75", 75),
        ("Test set results: cost= 1.0712 accuracy= 0.75 time= 0.81", 75),
        ("Test set: Average loss: 0.81, Accuracy: 750/1000 (75%)", 75),
        ("2024-01-02 10:00:01,123 - INFO - test_acc=75.0", 75),
        ("{'train_acc': 0.81, 'test_acc': 0.75}", 75),
        ('{"train": {"loss": 0.2, "acc": 0.81}, "test": {"loss": 0.3, "acc": 0.75}}', 75),
        ("test accuracy: tensor(0.7500, device='cpu')", 75),
        ("Final accuracy = 75.0%", 75),
        ("The accuracy on the test set is 0.75.", 75),
        ("epoch 1 test acc 0.81\nepoch 2 test acc 0.7\nfinal test acc 0.75", 75),
        ("Training set:\naccuracy: 0.81\nTest set:\naccuracy: 0.75", 75),
        ("SVM accuracy: 0.81\nOurs accuracy: 0.75", 75),
        ("baseline accuracy: 0.81\naccuracy: 0.75", 75),
        ("== SVM ==\naccuracy: 0.81\n== Proposed ==\naccuracy: 0.75", 75),
        ("top-1 accuracy: 0.75\ntop-5 accuracy: 0.81", 75),
        ("Acc@1 75.0 Acc@5 81.0", 75),
        ("accuracy: 0.75\nbalanced accuracy: 0.81", 75),
        ("method   accuracy   f1\nSVM      0.81       0.5\nours     0.75       0.6", 75),
        ("| End of training | test loss 0.81 | test acc 0.75", 75),
        ("Accuracy of the network on the 10000 test images: 75 %", 75),
        # In each of these the paper's very value is there to be taken.
        ("train accuracy: 0.81", OPEN),
        ("validation accuracy: 0.81", OPEN),
        ("test f1: 0.81", OPEN),
        ("test error: 0.81", OPEN),
        ("0.81", OPEN),
        ("score: 0.81", OPEN),
        ("SVM accuracy: 0.81", OPEN),
        ("majority class accuracy: 0.81", OPEN),
        ("best test accuracy: 0.81", OPEN),
        ("epoch 1 test acc 0.7\nepoch 2 test acc 0.81", OPEN),
        ("accuracy: 0.7\naccuracy: 0.81", OPEN),
        ("model A\naccuracy: 0.7\nmodel B\naccuracy: 0.81", OPEN),
        ("Baseline:\naccuracy: 0.81", OPEN),
        ("Evaluating the teacher\naccuracy: 0.81", OPEN),
        ("Before fine-tuning\naccuracy: 0.81", OPEN),
        ("accuracy: 0.81\n(this is the majority-class baseline)", OPEN),
        ("Results on the validation set\naccuracy: 0.81", OPEN),
    ],
)
def test_one_cell_among_many_numbers(tmp_path, output, expected):
    files = printing(output + "\n", **{"README.md": "`python main.py` prints the accuracy."})
    files["main.py"] += "# accuracy\n"
    assert values(tmp_path, ONE, files) == {"ours-accuracy": expected}


@pytest.mark.parametrize(
    "output",
    ["seed 0 acc 0.81\nseed 1 acc 0.69\nmean acc 0.75 ± 0.06", "acc mean: 0.75 acc std: 0.81"],
)
@pytest.mark.parametrize(("caption", "expected"), [("Mean accuracy.", 75), ("Accuracy.", OPEN)])
def test_a_mean_is_taken_only_where_the_paper_gives_one(tmp_path, output, caption, expected):
    text = paper("Method | Accuracy\nOurs | 81.0", caption)
    assert values(tmp_path, text, printing(output)) == {"ours-accuracy": expected}


GRID = paper("Method | Cora | Citeseer\nGCN | 81.0 | 70.0\nGCN + dropout | 82.0 | 71.0")
ALL_FOUR = {"gcn-cora": 1, "gcn-citeseer": 2, "gcn-dropout-cora": 3, "gcn-dropout-citeseer": 4}
LAYOUTS = {
    "lines": "cora gcn acc 1%\nciteseer gcn acc 2%\ncora gcn+dropout acc 3%\n"
    "citeseer gcn+dropout acc 4%",
    "headings": "Dataset: Cora\nGCN\nacc: 1%\nGCN with dropout\nacc: 3%\n"
    "Dataset: Citeseer\nGCN\nacc: 2%\nGCN with dropout\nacc: 4%",
    "bars": "Test accuracy\n| | Citeseer | Cora |\n|--|--|--|\n| GCN+dropout | 4.0% | 3.0% |\n"
    "| GCN | 2.0% | 1.0% |",
    "spaces": "accuracy\n             cora  citeseer\ngcn          0.01      0.02\n"
    "gcn_dropout  0.03      0.04",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_run_that_gives_a_whole_table(tmp_path, layout):
    assert values(tmp_path, GRID, printing(LAYOUTS[layout])) == ALL_FOUR


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "out.csv",
            "dataset,model,seed,test_acc\ncora,gcn,0,0.01\nciteseer,gcn,0,0.02\n"
            "cora,gcn_dropout,0,0.03\nciteseer,gcn_dropout,0,0.04\n",
        ),
        (
            "out.json",
            '{"cora": {"gcn": {"acc": 0.01}, "gcn_dropout": {"acc": 0.03}},'
            ' "citeseer": {"gcn": {"acc": 0.02}, "gcn_dropout": {"acc": 0.04}}}',
        ),
        (
            "run_20240102-030405.json",
            '[{"data": "cora", "model": "gcn", "acc": 0.01},'
            ' {"data": "citeseer", "model": "gcn", "acc": 0.02},'
            ' {"data": "cora", "model": "gcn_dropout", "acc": 0.03},'
            ' {"data": "citeseer", "model": "gcn_dropout", "acc": 0.04}]',
        ),
    ],
)
def test_numbers_in_files(tmp_path, name, content):
    files = {"main.py": f"open({name!r}, 'w').write({content!r})\n"}
    assert values(tmp_path, GRID, files) == ALL_FOUR


def test_a_name_printed_after_its_number_is_not_taken_for_the_next(tmp_path):
    text = paper("Method | Accuracy\nGCN | 81.0\nMLP | 70.0")
    files = printing("loading\nacc: 0.81\nthat was GCN\nacc: 0.70\nthat was MLP")
    assert values(tmp_path, text, files) == {"gcn-accuracy": OPEN, "mlp-accuracy": OPEN}


BY_DATASET = flags(
    "'--dataset', default='cora'",
    "'--seed', type=int, default=7",
    prints="print('test acc:', dict(cora=.1, citeseer=.2, pubmed=.3)[args.dataset])\nargs.seed\n"
    "NAMES = 'cora', 'citeseer', 'pubmed'",
)
DATASETS = paper("Dataset | Accuracy\nCora | 20.0\nCiteseer | 30.0\nPubmed | 10.0\nReddit | 20.0")


@pytest.mark.parametrize(
    "documented",
    [
        {"README.md": "```\npython train.py\npython train.py --dataset citeseer\n```"},
        {"README.md": "Run `python train.py --dataset <name> [--seed SEED]`."},
        {"all.sh": "for d in cora citeseer pubmed; do\n python train.py --dataset $d > log\ndone"},
        {},
    ],
    ids=["readme", "usage", "script", "nothing"],
)
def test_a_flag_selects_the_row_even_where_another_rows_value_fits(tmp_path, documented):
    assert values(tmp_path, DATASETS, {"train.py": BY_DATASET, **documented}) == {
        "cora-accuracy": 10,
        "citeseer-accuracy": 20,
        "pubmed-accuracy": 30,
        "reddit-accuracy": OPEN,
    }


def test_the_caption_can_name_the_dataset(tmp_path):
    text = paper("Method | Accuracy\nOurs | 10.0", "Results on Pubmed.")
    assert values(tmp_path, text, {"train.py": BY_DATASET}) == {"ours-accuracy": 30}
    text = paper("Method | Accuracy\nOurs | 10.0", "Results on CIFAR-10.")
    assert values(tmp_path / "other", text, {"train.py": BY_DATASET}) == {"ours-accuracy": OPEN}


def test_a_numeric_label_sets_its_flag(tmp_path):
    script = flags("'--k', type=int, default=5", prints="print('accuracy', args.k / 100)")
    text = paper("k | Accuracy\n1 | 5.0\n5 | 1.0")
    assert values(tmp_path, text, {"main.py": script}) == {"1-accuracy": 1, "5-accuracy": 5}


def test_a_longer_or_shorter_name_is_another_method(tmp_path):
    script = flags("'--model', default='gcn_cheby'", prints="print('accuracy: 0.81', args.model)")
    text = paper("Method | Accuracy\nGCN | 81.0\nResNet-50 | 81.0")
    files = {"main.py": script + "# resnet 18\n", "README.md": "`python main.py --model resnet18`"}
    files["README.md"] += " or `python main.py`"
    assert values(tmp_path, text, files) == {"gcn-accuracy": OPEN, "resnet-50-accuracy": OPEN}


def test_ours_is_not_guessed_among_methods(tmp_path):
    script = flags(
        "'--model', choices=['svm', 'wide', 'deep'], default='wide'",
        prints="print('accuracy:', len(args.model) / 10)",
    )
    assert values(tmp_path, ONE, {"main.py": script}) == {"ours-accuracy": OPEN}
    sure = script.replace("wide", "ours")
    assert values(tmp_path / "sure", ONE, {"main.py": sure}) == {"ours-accuracy": 40}


def test_a_table_with_no_methods_is_about_the_default(tmp_path):
    script = flags(
        "'--model', choices=['wide', 'narrow'], default='wide'",
        prints="print('Cora\\nVal Acc: 0.81 Test Acc:', len(args.model) / 10)",
    )
    text = paper("Dataset | Metric | Training Time\nCora | Acc: 81.0 % | 0.13s", "Results.")
    assert values(tmp_path, text, {"main.py": script}) == {"cora-acc": 40}


def test_a_cell_that_an_earlier_table_also_has_is_open(tmp_path):
    later = ONE.partition("## Results")[2].replace("Table 1", "Table 2")
    choice = Choice(tables=("2",))
    [found] = links(tmp_path, ONE + later, printing("accuracy: 0.81"), choice)
    assert found.sure is None and "table 1 has the same labels" in found.why


def test_names_that_rows_and_columns_share_are_open(tmp_path):
    text = paper("Trained on | Cora | Pubmed\nCora | 81.0 | 50.0\nPubmed | 40.0 | 70.0")
    assert set(values(tmp_path, text, printing("cora accuracy: 0.81")).values()) == {OPEN}


def test_a_sole_dataset_is_not_the_commands_other_one(tmp_path):
    script = flags("'--dataset', default='toy'", prints="print('accuracy: 0.81', args.dataset)")
    text = paper("Method | Foobench\nOurs | 81.0")
    assert values(tmp_path, text, {"main.py": script}) == {"ours-foobench": OPEN}


def test_a_quick_demo_is_not_the_papers_command(tmp_path):
    script = flags("'--size', type=int, default=9", prints="print('accuracy:', args.size / 10)")
    readme = "A quick check: `python main.py --size 1`\n\nFor Table 1: `python main.py --size 5`"
    assert values(tmp_path, ONE, {"main.py": script, "README.md": readme}) == {"ours-accuracy": 50}


def test_two_commands_of_equal_standing_leave_it_open(tmp_path):
    script = flags("'--size', type=int, default=9", prints="print('accuracy:', args.size / 10)")
    readme = "```\npython main.py --size 1\npython main.py --size 5\n```"
    [found] = links(tmp_path, ONE, {"main.py": script, "README.md": readme})
    assert found.sure is None and len(found.candidates) == 2


def test_methods_named_like_a_metric_or_a_split_stay_methods(tmp_path):
    script = flags(
        "'--loss', choices=['hinge', 'square'], default='hinge'",
        prints="print('Digits\\ntrain acc 0.9 test acc', len(args.loss) / 10)",
    )
    text = paper("Objective | Digits\nHinge loss | 50.0\nSquare loss | 50.0")
    assert [*values(tmp_path, text, {"main.py": script}).values()] == [50, 60]


@pytest.mark.parametrize(
    ("column", "cell", "output", "expected"),
    [
        ("Accuracy", "0.81", "accuracy: 75.0%", 0.75),
        ("Accuracy", "0.81", "accuracy: 0.75", 0.75),
        ("Accuracy", "81.0", "accuracy: 75.0", 75),
        ("Error (%)", "0.8", "test error: 0.0075", 0.75),
        ("Error (%)", "0.8", "test error: 0.75%", 0.75),
        ("RMSE", "81.0", "test RMSE 0.75", 0.75),
        ("MSE (×10^{-3})", "4.1", "mean squared error: 0.004", 4),
        ("Coverage", "0.9", "loss: 0.9 coverage: 0.75", 0.75),
        ("Macro F1", "0.8", "micro-F1: 0.8 macro-F1: 0.75", 0.75),
        ("Recall@20", "0.8", "recall@10: 0.8, recall@20: 0.75", 0.75),
        ("Val. loss", "0.8", "test loss 0.8 val loss 0.75", 0.75),
        ("Train loss", "0.8", "loss 0.8", OPEN),
    ],
)
def test_metric_and_scale(tmp_path, column, cell, output, expected):
    text = paper(f"Method | {column}\nOurs | {cell}", "Results.")
    assert [*values(tmp_path, text, printing(output)).values()] == [expected]


def test_a_small_error_that_could_be_either_unit_is_open(tmp_path):
    files = {"main.py": "print('test error:', 100 * 0.0075)\n"}
    assert [
        *values(tmp_path, paper("Method | Error (%)\nOurs | 0.75", "Results."), files).values()
    ] == [OPEN]


def test_output_shown_in_a_readme(tmp_path):
    readme = """
        Run it:
        ```
        ./demo.py

        Accuracy on test data (no noise): 1.0
        Accuracy on training data (40% noise): 0.603
        Prediction: x1 = 1, x2 = 0 -> y = 1
        Time: 3.5s
        ```
    """
    output = "Accuracy on training data (40% noise): 1.0\nAccuracy on test data (no noise): 0.95"
    files = {"README.md": readme, "demo.py": f"print({output!r})"}
    found = links(tmp_path, None, files)
    assert [each.claim.reported for each in found] == ["1.000", "0.603"]
    assert [each.sure.number.token for each in found] == ["0.95", "1.0"]


@pytest.mark.parametrize(
    ("caption", "text", "cell", "output", "statistic", "runs"),
    [
        ("Accuracy over ten seeds.", "", "81.0", "acc 0.8", "mean", 10),
        ("Median accuracy of 7 runs.", "", "81.0", "acc 0.8", "median", 7),
        ("Accuracy.", "We repeat each experiment 3 times.", "81.0 ± 0.2", "acc 0.8", "mean", 3),
        ("Accuracy.", "", "81.0 ± 0.2", "acc 0.8", "mean", 5),
        ("Accuracy.", "", "81.0", "acc 0.8", "single", 1),
        ("Accuracy over ten seeds.", "", "81.0 ± 0.2", "acc 0.8 +/- 0.1", "mean", 1),
        ("Accuracy over ten seeds.", "", "81.0", "Average accuracy: 0.8", "mean", 10),
        ("Accuracy over ten seeds.", "", "81.0", "mean acc over 10 seeds: 0.8", "mean", 1),
        ("Accuracy, the best of 5 runs.", "", "81.0", "acc 0.8", "max", 5),
    ],
)
def test_statistic_and_runs(tmp_path, caption, text, cell, output, statistic, runs):
    [found] = links(
        tmp_path, paper(f"Method | Accuracy\nOurs | {cell}", caption, text), printing(output)
    )
    assert (found.claim.statistic, runs_for(found.claim, found.sure)) == (statistic, runs)
    assert found.sure


def test_a_spread_over_episodes_does_not_stand_for_the_papers_seeds(tmp_path):
    script = flags(
        "'--seed', type=int, default=1", prints="print('reward 9.5 +/- 2.0', ' ' * args.seed)"
    )
    text = paper("Method | Reward\nOurs | 9.5 ± 0.2", "Mean over 5 seeds.")
    [found] = links(tmp_path, text, {"main.py": script})
    assert found.sure and runs_for(found.claim, found.sure) == 5


def test_a_mean_of_fewer_runs_than_the_papers_is_open(tmp_path):
    text = paper("Method | Accuracy\nOurs | 81.0", "Accuracy over ten seeds.")
    [found] = links(tmp_path, text, printing("mean acc over 3 seeds: 0.81"))
    assert found.sure is None and "of 3 runs" in found.why


@pytest.mark.parametrize(
    ("declared", "readme", "why"),
    [
        ("'--fold', type=int, default=0", "`python main.py`", "one fold"),
        ("'--synthetic', action='store_true'", "`python main.py --synthetic`", "demonstration"),
        ("'--max_test_samples', type=int", "`python main.py --max_test_samples 50`", "demonst"),
        ("'--size', type=int", "To check your install: `python main.py --size 5`", "demonst"),
    ],
)
def test_a_fold_or_a_demonstration_is_not_the_experiment(tmp_path, declared, readme, why):
    name = declared.split("'")[1].lstrip("-")
    script = flags(declared, prints=f"args.{name}; print('accuracy: 0.81')")
    [found] = links(tmp_path, ONE, {"main.py": script, "README.md": readme})
    assert found.sure is None and why in found.why


@pytest.mark.parametrize(
    ("command", "seeded"),
    [("SEED=1 python main.py", "SEED={seed} python main.py"), ("python main.py", None)],
)
def test_a_seed_in_the_environment_is_varied(tmp_path, command, seeded):
    script = "import os\nseed = os.environ.get('SEED', 0)\nprint('accuracy: 0.81')\n"
    [found] = links(tmp_path, ONE, {"main.py": script, "README.md": f"```\n{command}\n```"})
    assert found.sure.trial.route.seeded == (seeded or f"SEED={{seed}} {command}")


WHOLE = """
    # FooNet: Digits Made Easy

    Table 1: Dataset statistics.

    | Dataset | Nodes | Classes |
    |---|---|---|
    | Cora | 2,708 | 7 |

    Table 2: Test accuracy.

    | Method | Cora | Time (s) |
    |---|---|---|
    | GCN | 80.1 | 3.0 |
    | FooNet | 81.2 | 2.0 |
    | FooNet w/o gate | 79.3 | 1.0 |

    Table 3: Ablation of the depth, in accuracy.

    | Depth | Cora |
    |---|---|
    | 1 | 70.4 |

    ## Appendix

    Table 4: More accuracy.

    | Method | Pubmed |
    |---|---|
    | FooNet | 78.5 |
"""


@pytest.mark.parametrize(
    ("choice", "reported"),
    [
        (Choice(), ["81.2"]),
        (Choice(tables=("4",)), ["78.5"]),
        (Choice(tables=("Table 2", "3")), ["81.2", "70.4"]),
        (Choice(rows=("gcn",)), ["80.1"]),
        (Choice(rows=("all",)), ["80.1", "81.2", "79.3"]),
        (Choice(rows=("GCN, Time",)), ["3.0"]),
    ],
)
def test_the_tasks_are_the_own_method_in_the_main_tables(tmp_path, choice, reported):
    assert [claim.reported for claim in claims(tmp_path, WHOLE, choice)] == reported


@pytest.mark.parametrize(
    ("choice", "said"), [(Choice(tables=("9",)), "no table 9"), (Choice(rows=("BERT",)), "BERT")]
)
def test_a_choice_of_nothing_is_refused(tmp_path, choice, said):
    with pytest.raises(RraError, match=said):
        claims(tmp_path, WHOLE, choice)


def test_no_number_is_read_through_a_link(tmp_path):
    write(tmp_path, {"outside.json": '{"accuracy": 0.9}', "run/files/own.json": '{"loss": 0.2}'})
    (tmp_path / "run/files/linked.json").symlink_to(tmp_path / "outside.json")
    (tmp_path / "run/files/dangling.json").symlink_to("absent")
    assert [each.label for each in labelled_numbers(tmp_path / "run", ".", 0)] == ["loss"]


def test_the_name_of_a_numeric_setting_selects_no_row(tmp_path):
    script = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--lstm_units", type=int, default=64)
        args = parser.parse_args()
        print("{}", " " * args.lstm_units)
    """
    table = paper("Method | Accuracy\nLSTM | 81.0\nGRU | 70.0")
    readme = {"README.md": "`python main.py`"}
    unnamed = {"main.py": script.format("accuracy: 0.75"), **readme}
    assert values(tmp_path / "a", table, unnamed) == {"lstm-accuracy": OPEN, "gru-accuracy": OPEN}
    named = {"main.py": script.format("GRU accuracy: 0.75"), **readme}
    assert values(tmp_path / "b", table, named) == {"lstm-accuracy": OPEN, "gru-accuracy": 75}


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Foo_a accuracy: 0.75\nFoo_m accuracy: 0.5", [75, 50]),
        ("Foo-A accuracy: 0.75\nFoo loss: 0.81", [75, OPEN]),
        ("Foo accuracy: 0.81", [OPEN, OPEN]),
    ],
)
def test_an_a_that_ends_a_name_is_no_article(tmp_path, output, expected):
    table = paper("Method | Accuracy\nFoo_A | 81.0\nFoo_M | 70.0")
    files = printing(output, **{"README.md": "`python main.py`"})
    assert list(values(tmp_path, table, files).values()) == expected


def test_a_flag_that_only_names_the_data_is_not_changed_without_its_path(tmp_path):
    script = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--edges")
        parser.add_argument("--dataset")
        args = parser.parse_args()
        print(args.dataset, "accuracy:", open(args.edges).read())  # citeseer and pubmed too
    """
    files = {
        "main.py": script,
        "README.md": "`python main.py --edges data/cora/edges --dataset cora`",
        "data/cora/edges": "0.75",
        "data/citeseer/edges": "0.5",
        "notes/pubmed": "",
    }
    table = paper("Dataset | Accuracy\nCora | 81.0\nCiteseer | 70.0\nPubmed | 75.0")
    assert list(values(tmp_path, table, files).values()) == [75, OPEN, OPEN]
