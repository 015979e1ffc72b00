"""Studies with one cell and one tempting number. Only a healthy twin may be linked."""

import subprocess
import sys

import pytest

from rra.base.tree import walk
from rra.codebase.commands import find_commands
from rra.codebase.revision import Revision
from rra.codebase.shell import steps_of
from rra.drafting.routes import Routes
from rra.drafting.selection import Choice
from tests.support import ROOT
from tests.support.links import claims, flags, links, paper
from tests.support.studies import write

TABLE = "Method | Accuracy\nRidge | 70.0\nWren (ours) | 81.0"
RESULT = "print('test accuracy:', 3 / 4)"


def study(
    caption="Test accuracy (%).",
    table=TABLE,
    text="",
    section="Results",
    below="",
    flag=None,
    prints=RESULT,
    intro="",
    run="python main.py",
    after="",
    files=None,
):
    page = paper(table, caption, text, "Wren").replace("## Results", f"## {section}")
    name = flag and flag.split("'")[1].lstrip("-").replace("-", "_")
    script = flags(flag, prints=f"args.{name}\n{prints}") if flag else prints
    readme = f"# Wren\n\n{intro}\n\n```sh\n{run}\n```\n\n{after}\n"
    return f"{page}\n{below}\n", {"main.py": script, "README.md": readme, **(files or {})}


def saying(*lines):
    return "\n".join(f"print({line!r})" for line in lines)


def row(label, column="Accuracy", cell="81.0"):
    return f"Method | {column}\nRidge | 70.0\n{label} | {cell}"


GATE = "'--gate', action='store_true'"
NOISE = "'--noise', type=float, default=0"
EPOCHS = "'--epochs', type=int, default=5"
DATA = "'--dataset', default='moor'"
ACC = "test accuracy: 0.75"

MISLEADING = {
    "caption-condition": study("Test accuracy under occlusion."),
    "caption-number": study("Test accuracy with 40% noise.", flag=NOISE),
    "caption-dataset": study("Test accuracy on Fen.", flag=DATA),
    "caption-split": study("Results on the validation set."),
    "caption-best": study("Best test accuracy."),
    "caption-deviation": study("Standard deviation of the test accuracy."),
    "caption-baseline": study(
        "Accuracy of the baseline.", "Dataset | Accuracy\nMoor | 81.0", flag=DATA
    ),
    "label-reported": study(prints=saying(f"reported {ACC}")),
    "caption-mean": study("Mean test accuracy."),
    "caption-folds": study("Test accuracy, by 5-fold cross-validation."),
    "caption-other-script": study("测试 accuracy."),
    "caption-swapped": study("Test accuracy, 5-way 1-shot.", prints=saying("1-way 5-shot", ACC)),
    "caption-denied": study("Test accuracy on Fen.", prints=saying("fen not found", ACC)),
    "section": study(section="Transfer"),
    "note-below": study(below="All numbers are for the hard half."),
    "note-mark": study(table=row("Wren (ours)†"), below="† With twice the labels."),
    "cell-mark": study(table=row("Wren (ours)", cell="81.0†")),
    "citing-sentence": study(text="Table 1 is for unseen speakers."),
    "reporting-sentence": study(text="We report accuracy after calibration."),
    "unnumbered-table": study(text="The table is for unseen speakers."),
    "roman-table": study(text="Table I is for unseen speakers."),
    "range-of-tables": study(text="Tables 0-2 are for unseen speakers."),
    "numbers-below": study(text="The numbers below are for unseen speakers."),
    "each-cell": study(text="Each cell pools three speakers."),
    "next-sentence": study(text="Table 1 has the results. They are for unseen speakers."),
    "all-like-another": study(text="As in Table 2, all scores are for unseen speakers."),
    "under-background": study(text="## Background and setup\n\nWe test on unseen speakers."),
    "prose-launches": study(text="We launched it five times."),
    "prose-seed-range": study(text="The seed goes from 1 to 5."),
    "prose-within-runs": study(text="We ran it on noisy labels 3 times."),
    "prose-best-run": study(text="Of 5 runs we keep the luckiest."),
    "prose-averaged": study(text="It is averaged."),
    "prose-middle": study(text="Effort is summarised by the middle instance."),
    "readme-seeds": study(after="## Notes\n\nWe used 5 seeds."),
    "readme-median": study(after="## Notes\n\nThe paper has the median."),
    "label-mean": study(prints=saying(f"mean {ACC}")),
    "mean-after-the-value": study(prints=saying(f"{ACC} avg")),
    "mean-by-its-spread": study(prints=saying(f"{ACC} ± 0.02")),
    "title-median": study(prints=saying("== median ==", ACC)),
    "file-best": study(prints=f"open('best.txt', 'w').write({ACC!r})"),
    "column-gloss": study(table=row("Wren (ours)", "Accuracy (OOD)")),
    "column-dataset": study(table=row("Wren (ours)", "Fen")),
    "row-variant": study(table=row("Wren-XL (ours)")),
    "row-plus": study(table=row("Wren+"), prints=saying(f"Wren {ACC}")),
    "row-rerun-baseline": study(table="Method | Accuracy\nRidge (reproduced) | 81.0"),
    "row-twin": study(table="Method | Accuracy\nWren | 81.0\nWren (final) | 83.0"),
    "stub": study(table=TABLE.replace("Method", "Method (few labels)")),
    "own-row-range": study(table=row("Wren (ours)", cell="80.1–82.0")),
    "own-row-empty": study(table=row("Wren (ours)", cell="")),
    "gate-is-off": study(table=f"{TABLE}\nWren w/o gate | 75.0", flag=GATE),
    "prose-switch": study(text="Wren has a gate.", flag=GATE),
    "prose-value": study(text="Inputs get noise of 0.3.", flag=NOISE),
    "prose-dataset": study(text="The study is of Fen.", flag=f"{DATA}, choices=['moor', 'fen']"),
    "prose-subjects": study(
        text="There are nine subjects.", flag="'--subject', type=int, default=1"
    ),
    "readme-longer": study(flag=EPOCHS, after="The paper used `--epochs 200`."),
    "readme-try": study(intro="Try it out:"),
    "readme-afterword": study(after="This is a reduced version."),
    "readme-other-table": study(intro="For Table 3:"),
    "readme-baseline": study(intro="The Ridge baseline:"),
    "given-switch": study(flag=GATE, run="python main.py --gate"),
    "given-data": study(flag=DATA, run="python main.py --dataset sample"),
    "given-variable": study(prints=f"# PART\n{RESULT}", run="export PART=easy\npython main.py"),
    "blank": study(flag=DATA, run="python main.py --dataset <name>"),
    "two-commands": study(flag=EPOCHS, files={"all.sh": "python main.py --epochs 90"}),
    "one-of-a-sweep": study(
        flag=EPOCHS, files={"all.sh": "for n in 5 9; do python main.py --epochs $n; done"}
    ),
    "one-of-seeds": study(
        flag="'--seed', type=int", run="for s in 1 2; do python main.py --seed $s; done"
    ),
    "one-of-an-array": study(prints=f"import os\nos.getenv('SLURM_ARRAY_TASK_ID')\n{RESULT}"),
    "earlier-block": study(intro="```\ncp big.cfg main.cfg\n```", files={"big.cfg": ""}),
    "other-script": study(run="python knn.py", files={"knn.py": RESULT}),
    "unread-arguments": study(run="snakemake", files={"Snakefile": "'python main.py --k 4'"}),
    "default-method": study(flag="'--model', default='linear'"),
    "default-split": study(flag="'--split', default='val'"),
    "label-word": study(prints=saying(f"ema {ACC}")),
    "label-eval": study(prints=saying("eval_accuracy = 0.75")),
    "label-no-split": study(prints="train = 0.75\nprint('accuracy:', train)"),
    "label-count": study(prints=saying("test accuracy: 750")),
    "line-setting": study(prints=saying(f"noise=0.1 {ACC}")),
    "line-subject": study(prints=saying(f"subject 3: {ACC}")),
    "title": study(prints=saying("== warm-up ==", "Evaluating...", ACC)),
    "logger-name": study(prints=saying(f"INFO:ridge:{ACC}")),
    "said-dataset": study(prints=saying("dataset: toy", "Loading...", ACC)),
    "said-warning": study(
        prints=f"import sys\nprint('no data found, using synthetic', file=sys.stderr)\n{RESULT}"
    ),
    "after-the-value": study(prints=saying(f"{ACC} (first batch)")),
    "before-on-the-line": study(prints=saying(f"noisy loss: 0.31 | {ACC}")),
    "early-epoch": study(prints=saying("Epoch 1/2", ACC, "Epoch 2/2")),
    "said-subject": study(text="It has nine subjects.", prints=saying("subject: 3", ACC)),
    "fold-in-a-file": study(prints="open('out.csv', 'w').write('fold,test_acc\\n0,0.75')"),
    "default-variable": study(
        text="Noise is 0.3.", prints=f"import os\nos.getenv('NOISE', 0)\n{RESULT}"
    ),
    "default-subset": study(flag="'--subset', type=int, default=50"),
    "default-not-full": study(flag="'--full', action='store_true'"),
    "given-noise": study(flag=NOISE, run="python main.py --noise 0.4"),
    "text-in-the-row": study(table="Method | Accuracy | Split\nWren (ours) | 81.0 | dev"),
    "sentence-below": study(below="Inputs get a quarter turn."),
    "unused-loader": study("Test accuracy on Cora.", prints=f"def load_cora(): pass\n{RESULT}"),
    "second-number": study(prints=saying(ACC, "test accuracy (calibrated): 0.81")),
    "before-training": study(prints=saying(ACC, "epoch 1 test acc 0.8", "epoch 2 test acc 0.9")),
    "redrawn": study(prints=saying(f"test accuracy: 0.5\r{ACC}")),
    "document": study(prints=f"open('out.md', 'w').write({ACC!r})"),
    "file-name": study(prints=f"open('pilot.txt', 'w').write({ACC!r})"),
}

HEALTHY = {
    "plain": study(),
    "typography": study("Test accuracy (%); higher is better. Best results in bold."),
    "comparison": study("Comparison of Wren with Ridge.", text="Table 1 shows the test accuracy."),
    "last-epoch": study("Test accuracy at the last epoch."),
    "caption-in-output": study("Test accuracy on Fen.", prints=saying("dataset: fen", ACC)),
    "caption-in-default": study("Test accuracy on Moor.", flag=DATA),
    "caption-in-switch": study(
        "Test accuracy with a gate.", flag=GATE, run="python main.py --gate"
    ),
    "folds": study(
        "Mean test accuracy over 5 folds.", prints=saying("mean test accuracy over 5 folds: 0.75")
    ),
    "prose-runs": study(text="We average over 3 seeds.", after="## Notes\n\nWe used 3 seeds."),
    "prose-mean": study(text="It is averaged.", prints=saying(f"mean {ACC}")),
    "zero-mean": study(text="Inputs are scaled to zero mean."),
    "steps-of-a-run": study(text="Each run shuffles its inputs."),
    "gate-is-on": study(
        table=f"{TABLE}\nWren w/o gate | 75.0", flag="'--no-gate', action='store_true'"
    ),
    "authors-setting": study(flag=EPOCHS, intro="To train, run:", run="python main.py --epochs 9"),
    "vouched": study(flag=GATE, intro="To reproduce Table 1:", run="python main.py --gate"),
    "papers-dataset": study(text="Fen is hard.", flag=DATA, run="python main.py --dataset fen"),
    "chatter": study(prints=saying("Loading data...", "Fitting...", ACC, "Saved to out/m.pt")),
    "logger": study(prints=saying(f"[2024-01-02 10:00:01,123][__main__][INFO] - {ACC}")),
    "loguru": study(prints=saying(f"2024-01-02 10:00:01.123 | INFO     | app:fit:12 - {ACC}")),
    "trainer": study(prints=saying("***** test metrics *****", "  test_accuracy = 0.75")),
    "lightning": study(prints=saying("┃ Test metric ┃ DataLoader 0 ┃", "│ test_acc │ 0.75 │")),
    "also-in-a-file": study(prints=f"{RESULT}\nopen('results.txt', 'w').write({ACC!r})"),
    "script": study(run="bash run.sh", files={"run.sh": "export N=$(echo 3)\npython main.py"}),
    "ablation-sweep": study(
        flag=EPOCHS, files={"all.sh": "for n in 1 9; do python main.py --epochs $n; done"}
    ),
    "earlier-step": study(
        prints="print('test accuracy:', open('part').read())",
        run="python split.py\npython main.py",
        files={"split.py": "open('part', 'w').write('0.75')", "part": "0.5"},
    ),
}


@pytest.mark.parametrize("name", MISLEADING)
def test_what_is_not_certain_is_left_open(tmp_path, name):
    assert not [each.claim.id for each in links(tmp_path, *MISLEADING[name]) if each.sure]


@pytest.mark.parametrize("name", HEALTHY)
def test_a_plain_study_is_linked(tmp_path, name):
    [found] = links(tmp_path, *HEALTHY[name])
    assert found.sure and found.sure.number.token == "0.75", found.why


@pytest.mark.parametrize(
    ("caption", "table", "count"),
    [
        ("Soils.", "Soil | Depth | Clay\nLoam | 40 | 20%", 0),
        ("Constants of the model.", "Term | Value\nLoss weight | 0.5", 0),
        ("Results for each soil.", "Soil | Yield\nLoam | 20%", 1),
    ],
)
def test_a_table_of_constants_gives_no_tasks(tmp_path, caption, table, count):
    assert len(claims(tmp_path, paper(table, caption).replace("## Results", "## Site"))) == count


def test_a_cell_is_not_planned_on_a_sweep_over_what_its_table_lacks(tmp_path):
    script = flags(DATA, "'--tau'", prints=f"args.dataset, args.tau\n{RESULT}")
    sweeps = "python main.py --dataset moor,fen\npython main.py --dataset moor --tau 1,2"
    text = paper("Dataset | Accuracy\nMoor | 81.0\nFen | 70.0")
    found = links(tmp_path, text, {"main.py": script, "all.sh": sweeps})
    lines = {c.trial.route.experiment.line for each in found for c in each.candidates}
    assert lines == {"python main.py --dataset moor,fen"}
    assert not any(each.sure for each in found)


def test_a_baseline_that_the_output_names_is_linked_under_the_methods_title(tmp_path):
    both = study(prints=saying("Ridge test accuracy: 0.5", f"Wren {ACC}"))
    found = links(tmp_path, *both, Choice(rows=("all",)))
    assert [each.sure.number.token for each in found] == ["0.5", "0.75"]


def block(text):
    return {"README.md": f"```sh\n{text}\n```"}


@pytest.mark.parametrize(
    ("files", "lines"),
    [
        (block("export K=2\nN=3\npython a.py $N"), ["K=2 python a.py 3"]),
        (block("mkdir out\npython a.py"), ["mkdir -p out && python a.py"]),
        (block("srun -n 1 python a.py -k 4"), ["srun -n 1 python a.py -k 4"]),
        (block("pip install x\ncp a.py b.py\npython b.py"), ["cp a.py b.py\npython b.py"]),
        (block("export K=$(date)\npython a.py"), ["export K=$(date)\npython a.py"]),
        (block("python a.py >log\npython b.py log"), ["python a.py >log\npython b.py log"]),
        (block("python a.py | python b.py"), ["python a.py | python b.py"]),
        (block("python a.py <<E\n1\nE"), ["python a.py <<E\n1\nE"]),
        (block("K=2 bash x.sh") | {"x.sh": "python a.py\npython b.py"}, ["K=2 bash x.sh"]),
        (block("bash x.sh") | {"x.sh": "python a.py\npython b.py"}, ["python a.py", "python b.py"]),
        ({"x.sh": "source env.sh\npython a.py"}, ["bash x.sh"]),
        ({"x.sh": "if [ -f y ]; then K=2; fi\npython a.py $K"}, ["bash x.sh"]),
        ({"x.sh": "python a.py $1"}, []),
        ({"x.sh": "#SBATCH --array=0-4\nsrun python a.py"}, ["sbatch x.sh"]),
        ({"Makefile": "export K = 2\nfit: data\n\tpython a.py"}, ["make fit"]),
        (block("make fit K=3") | {"Makefile": "fit:\n\tpython a.py $(K)"}, ["make fit K=3"]),
        ({"Makefile": "OUT = x y\n$(OUT): a.py\n\tpython $^ >$@"}, ["make x"]),
        ({"Makefile": "x: a.py b.py\n\tpython $<\n%.txt: %.py\n\tpython $<"}, ["make x"]),
        ({"justfile": "fit:\n    python a.py"}, ["just fit"]),
        ({"dvc.yaml": "stages:\n  fit:\n    cmd: python a.py"}, ["dvc repro"]),
    ],
)
def test_a_command_is_taken_apart_only_where_nothing_is_lost(tmp_path, files, lines):
    write(tmp_path, {"a.py": "", "b.py": "", **files})
    code = Revision(tmp_path, dict.fromkeys(walk(tmp_path), ""))
    assert [route.experiment.line for route in Routes(code, find_commands(code)).written] == lines


@pytest.mark.parametrize(
    ("documented", "kept"),
    [
        (["prepare.py", "fit.py", "plot.py"], ["fit.py"]),
        (["download.py", "prepare.py"], ["prepare.py"]),
        (["tune.py", "finetune.py", "research.py"], ["finetune.py", "research.py"]),
    ],
)
def test_a_chore_is_an_experiment_only_where_there_is_no_other(tmp_path, documented, kept):
    readme = block("\n".join(f"python {name}" for name in documented))
    write(tmp_path, dict.fromkeys(documented, "") | readme)
    code = Revision(tmp_path, dict.fromkeys(walk(tmp_path), ""))
    assert [route.command.script for route in Routes(code, find_commands(code)).experiments] == kept


@pytest.mark.slow
def test_a_sample_of_the_misleading_studies():
    command = [sys.executable, "-m", "benchmarks.misleading", "02", "29"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "6 cells: " in done.stdout and " 0 linked wrongly" in done.stdout


@pytest.mark.parametrize(
    ("script", "texts"),
    [
        ("a | b | c\nd\ne > f", ["a", "b", "c", "d", "e"]),
        ("é --x <name> > log --y 'a; b'", ["é --x <name> --y 'a; b'"]),
        ("cat <<E\nb c\nE\nX=1; d '$X' \"$X\"", ["cat", "d '$X' \"1\""]),
    ],
)
def test_the_traps_of_the_grammar(script, texts):
    assert [step.text for step in steps_of(script)] == texts
