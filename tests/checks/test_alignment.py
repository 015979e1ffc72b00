"""A paper against its code. Each contradiction has a healthy twin."""

import pytest

from rra.base.tree import Hasher
from rra.checks.alignment import align, align_all, following
from rra.codebase.revision import Revision
from rra.paper.markdown import read_markdown
from rra.paper.reader import read_paper
from rra.records.plan import Experiment
from tests.support import ROOT

FLAGS = """import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--dataset", choices=["reef", "dune"], default="reef")
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--epochs", type=int, default=50)
args = parser.parse_args()
"""
TRAIN = FLAGS + "for epoch in range(args.epochs):\n    w -= args.lr * gradient(args.dataset)\n"
RUN = Experiment(id="x", command="python x.py")


@pytest.fixture
def pair(tmp_path):
    def make(text, script, **files):
        (tmp_path / "paper.md").write_text(f"# A study\n\n## Setup\n\n{text}\n")
        (folder := tmp_path / "code").mkdir(exist_ok=True)
        for name, content in {"x_py": script, **files}.items():
            (folder / name.replace("_", ".")).write_text(content)
        return read_paper(tmp_path / "paper.md"), Revision(folder, Hasher().tree(folder))

    return make


def faults(found):
    return [each for each in found if each.finding.code != "paper-silent"]


def test_a_contradiction_cites_both_sides_and_a_flag_settles_it(pair):
    paper, code = pair("We use a learning rate of 1e-2. We train for 20 epochs.", TRAIN)
    rate, _ = found = align(paper, code, RUN)
    finding = rate.finding
    assert (finding.code, finding.severity, finding.place) == ("contradiction", "error", "x.py:4")
    assert (finding.quote, finding.paper_place) == ("We use a learning rate of 1e-2.", "paper.md:5")
    assert (rate.paper_value, rate.code_value) == ("0.01", "0.1")
    assert rate.command == "python x.py --lr 0.01"
    assert following(code, RUN, found) == "python x.py --lr 0.01 --epochs 20"


# The paper's sentence, the code with @ for its value, a value that agrees and one that does not.
RATE = "The learning rate is 0.1."
TWINS = [
    (RATE, "SGD(p, lr=@)", "0.1", "0.5"),
    (RATE, "LEARNING_RATE = @\nw -= LEARNING_RATE * g", "0.1", "0.5"),
    (RATE, "c = {'lr': @}\nSGD(p, lr=float(c['lr']))", "0.1", "0.5"),
    (RATE, "class C:\n    lr: float = @\nc = C()\nSGD(p, c.lr)", ".1", "1"),
    (
        RATE,
        "def fit(lr=1):\n    w -= lr * g\nif __name__ == '__main__':\n    fit(lr=@)",
        ".1",
        ".5",
    ),
    (RATE, "SGD(p, lr=@)\nTSNE(learning_rate=200)\nCosine(min_lr=0)", "0.1", "0.5"),
    ("| Setting | Value |\n|---|---|\n| Learning rate | 0.1 |", "SGD(p, lr=@)", "0.1", "0.5"),
    ("We train for fifty epochs.", "model.fit(x, epochs=@)", "50", "20"),
    ("We use batches of 64.", "Rows(a, batch_size=@)\nRows(test, batch_size=9)", "64", "32"),
    ("We use a weight decay of 0.01.", "SGD(p, weight_decay=@)", "0.01", "0"),
    ("We use 10-fold cross-validation.", "N_FOLDS = @\nKFold(N_FOLDS)", "10", "5"),
    ("We classify with 5 neighbours.", "Classifier(n_neighbors=@)", "5", "3"),
]


@pytest.mark.parametrize(("text", "script", "right", "wrong"), TWINS)
def test_a_number_against_the_same_name(pair, text, script, right, wrong):
    assert faults(align(*pair(text, script.replace("@", right)), RUN)) == []
    (found,) = faults(align(*pair(text, script.replace("@", wrong)), RUN))
    assert (found.finding.code, found.command) == ("contradiction", None)


@pytest.mark.parametrize(
    ("text", "more"),
    [
        ("The learning rate is 0.01.", "args.lr = tuned(args.dataset)"),
        ("The learning rate is 0.01.", "SGD(p, args.lr / 10)"),
        ("The learning rate is 0.01.", "SGD(p, lr=args.lr * scale)"),
        ("The learning rate is 0.01.", "SGD(head, lr=0.5)"),
        ("The learning rate is 0.01.", "head_lr = 0.5\nSGD(head, head_lr)"),
        ("The learning rate is 0.01.", "OneCycle(min_lr=0.01)"),
        ("The learning rate is 0.01.", "for k, v in saved():\n    setattr(args, k, v)"),
        ("We train for 20 epochs.", "stop = EarlyStopping()"),
    ],
)
def test_code_that_may_have_another_value_is_not_accused(pair, text, more):
    assert len(faults(align(*pair(text, TRAIN), RUN))) == 1
    assert faults(align(*pair(text, TRAIN + more), RUN)) == []


@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("We use dropout with p = 0.2.", "Layer(dropout=0.8)  # the share that is kept"),
        ("The momentum is 0.9.", "BatchNorm(momentum=0.1)"),
        ("The attack has a step size of 0.01.", "SGD(p, lr=0.1)"),
        (RATE, "if is_toy:\n    SGD(p, lr=0.5)"),
        (RATE, "def fit(lr=0.1):\n    w -= lr * g\nfit(lr=0.5)\nfit()"),
        (RATE, "LR = 0.5\nprint(LR)\nSGD(p, 0.1)"),
    ],
)
def test_a_number_of_something_else_is_not_accused(pair, text, script):
    assert faults(align(*pair(text, script), RUN)) == []


BATCH = "We train with a batch size of 128."


@pytest.mark.parametrize(
    ("text", "config", "command"),
    [
        (BATCH, "per_device_train_batch_size: 32", "python x.py"),
        (BATCH, "batch_size: 32\ngradient_accumulation_steps: 4", "python x.py"),
        (BATCH, "batch_size: 32\nglobal_batch_size: 128", "python x.py"),
        (BATCH, "batch_size: 32", "torchrun --nproc_per_node 4 x.py"),
        ("We train with a batch size of 128 on 4 GPUs.", "batch_size: 32", "python x.py"),
    ],
)
def test_a_part_of_a_batch_is_not_the_batch_size(pair, text, config, command):
    script = "train(**load(open('c.yaml')))"
    assert len(faults(align(*pair(BATCH, script, c_yaml="batch_size: 32"), RUN))) == 1
    run = Experiment(id="x", command=command)
    assert faults(align(*pair(text, script, c_yaml=config), run)) == []


def test_a_config_is_cited_at_its_key(pair):
    script = "c = load(open('c.yaml'))\nSGD(p, **c['fit'])"
    paper, code = pair("The learning rate is 0.1.", script, c_yaml="fit:\n  lr: 1e-2\n")
    assert [each.finding.place for each in faults(align(paper, code, RUN))] == ["c.yaml:2"]


@pytest.mark.parametrize(
    "text",
    [
        "We searched the learning rate in {0.5, 0.01}.",
        "On Dune the learning rate is 0.01.",
        "The baseline uses a learning rate of 0.01.",
        "We train for up to 200 epochs.",
        "In the ablation we train for 10 epochs.",
        "We fine-tune for 10 epochs.",
        "We train for 20 epochs. The second model is trained for 30 epochs.",
        "We train for 20 epochs. In the ablation we train for 50 epochs.",
        "On Reef-Large we train for 20 epochs.",
    ],
)
def test_nothing_is_said_unless_the_paper_is_plain(pair, text):
    paper, code = pair(text, TRAIN)
    assert faults(align(paper, code, RUN)) == []


@pytest.mark.parametrize(
    "text",
    [
        "The learning rate is 0.1 for Reef and 0.02 for Dune.",
        "For Reef the learning rate is 0.1. For Dune the learning rate is 0.02.",
        "| Setting | Reef | Dune |\n|---|---|---|\n| Learning rate | 0.1 | 0.02 |",
    ],
)
def test_each_command_is_held_to_its_own_dataset(pair, text):
    paper, code = pair(text, TRAIN)
    dune = Experiment(id="dune", command="python x.py --dataset dune")
    assert faults(align(paper, code, RUN)) == []
    assert following(code, dune, align(paper, code, dune)) == f"{dune.command} --lr 0.02"


def test_one_command_with_the_value_is_enough(pair):
    paper, code = pair("The learning rate is 0.01. We train for 20 epochs.", TRAIN)
    tuned = Experiment(id="tuned", command="python x.py --lr 0.01")
    assert [each.place for each in align_all(paper, code, [RUN, tuned])] == ["x.py:5"]


@pytest.mark.parametrize(
    ("text", "trace"),
    [
        ("We use early stopping on the validation loss.", "if stale > 3: pass"),
        ("We apply weight decay of 1e-4.", "g += 1e-4 * l2(w)"),
        ("Gradients are clipped to norm 1.", "clip_grad_norm_(p, 1)"),
        ("We use a cosine learning-rate schedule.", "CosineAnnealingLR(o)"),
    ],
)
def test_missing_implementation(pair, text, trace):
    assert faults(align(*pair(text, TRAIN + trace), RUN)) == []
    (found,) = faults(align(*pair(text, f"{TRAIN}# {trace}"), RUN))
    assert (found.finding.code, found.finding.quote) == ("missing-implementation", text)


def test_a_flag_that_nothing_reads_is_no_implementation(pair):
    script = TRAIN.replace("args =", "parser.add_argument('--dropout', default=0.5)\nargs =")
    (found,) = faults(align(*pair("We use a dropout rate of 0.5.", script), RUN))
    assert (found.finding.code, found.finding.place) == ("missing-implementation", "x.py:6")


def test_among_other_experiments_only_a_sentence_that_names_this_one_binds(pair):
    assert faults(align(*pair("We train for 20 epochs.", TRAIN, a_yaml="epochs: 9"), RUN)) == []
    named = "On Reef we train for 20 epochs."
    assert len(faults(align(*pair(named, TRAIN, a_yaml="epochs: 9"), RUN))) == 1
    assert faults(align(*pair(named, TRAIN, a_yaml="epochs: 20"), RUN)) == []


def test_a_quick_trial_is_held_against_the_paper_only_if_it_was_chosen(pair):
    paper, code = pair("We train for 50 epochs with a learning rate of 0.1.", TRAIN)
    quick = Experiment(id="quick", command="python x.py --epochs 2")
    assert align_all(paper, code, [quick]) == []
    assert [each.command for each in align(paper, code, quick)] == ["python x.py --epochs 50"]


def test_paper_silent(pair):
    text = "We train for 50 epochs with a learning rate of 0.1."
    (found,) = align(*pair(text, TRAIN + "clip_grad_norm_(p, 5)"), RUN)
    assert (found.finding.code, found.finding.severity) == ("paper-silent", "note")
    assert (found.setting, found.code_value, found.finding.line) == ("gradient clipping", "used", 9)


def test_the_example_agrees_with_its_paper():
    folder = ROOT / "examples" / "digits"
    code, paper = Revision(folder, Hasher().tree(folder)), read_paper(folder / "paper")
    commands = [f"python train.py --model {model}" for model in ("logistic", "neighbours")]
    assert align_all(paper, code, [Experiment(id="x", command=each) for each in commands]) == []


def test_a_result_is_no_setting_though_the_code_has_its_label(pair):
    table = (
        "Table 1: Test accuracy.\n\n| Method | Cora | Pubmed |\n|--|--|--|\n| Ours | 0.81 | 0.79 |"
    )
    paper, code = pair(table, "PRIOR = {'cora': 0.7, 'pubmed': 0.6}\nprint(PRIOR['cora'])\n")
    assert "contradiction" not in {each.finding.code for each in align(paper, code, RUN)}


@pytest.mark.parametrize(("name", "states"), [("docs/README_zh.md", False), ("paper.md", True)])
def test_no_readme_is_followed_as_a_paper(name, states):
    assert read_markdown("We use a learning rate of 0.1.", name).states_settings is states
