"""The authors' job scripts and environment managers, inside a run."""

import sysconfig

import pytest

from tests.support.launcher import launch
from tests.support.studies import plan_for, write

ARRAY = """\
    #!/bin/bash -l
    #SBATCH -J fit --array=0-9   # the command line goes first
    #SBATCH --output logs/%x_%A_%2a.out
    ##SBATCH --hold
    module load cuda/11.8
    #SBATCH --chdir=/nowhere
    srun -n1 --cpu_bind=cores -uK \\
      echo "task $SLURM_ARRAY_TASK_ID of $SLURM_ARRAY_TASK_COUNT: $1 $RATE"
"""


def test_an_array_runs_in_turn_and_its_caller_reads_only_the_id(tmp_path):
    command = "id=$(sbatch --parsable -a 1-5:4%2 --export=ALL,RATE=3 job.sh wide); echo id $id"
    ran = launch(tmp_path, command, {"job.sh": ARRAY})
    assert ran.lines == ["task 1 of 2: wide 3", "task 5 of 2: wide 3", "id 1"], ran.said
    assert (ran.folder / "files/logs/fit_1_05.out").read_text() == "task 5 of 2: wide 3\n"


def test_a_job_gets_its_folder_and_variables_and_none_of_a_job_around_the_launcher(tmp_path):
    command = """export A=1 B=2; echo "[$SLURM_ARRAY_TASK_ID]"
        sbatch -Q -D sub --export=A --wrap 'echo $(ls) "[$A$B$SLURM_ARRAY_TASK_ID]"'
        printf '#!/bin/sh\\nsrun printenv SLURM_NTASKS' | sbatch -d afterok:1"""
    outer = {"SLURM_ARRAY_TASK_ID": "7", "SLURM_NTASKS": "4", "SBATCH_ARRAY_INX": "1-3"}
    ran = launch(tmp_path, command, {"sub/here": ""}, **outer)
    assert ran.lines == ["[]", "here [1]", "Submitted batch job 2", "1"], ran.said


def test_managers_run_their_command_in_the_one_environment(tmp_path):
    script = """
        set -e
        source ~/.bashrc
        source "$(conda info --base)/etc/profile.d/conda.sh"
        source activate old
        conda activate new
        uv run --frozen --extra gpu --directory sub --env-file ../.env show.py --frozen
        conda run -n new --cwd sub poetry run echo -n
        pipenv run printenv RATE
    """
    show = "import os, sys; print(os.environ['RATE'], sys.argv[1])"
    ran = launch(tmp_path, "bash go.sh", {"go.sh": script, "sub/show.py": show, ".env": "RATE='3'"})
    assert (ran.status, ran.lines) == (0, ["3 --frozen", "3"]), ran.said


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("srun -n 2 echo ran", "several tasks"),
        ("sbatch -N2 --wrap 'srun echo ran; true'", "several tasks"),
        ("srun --container-image x echo ran", "--container-image is not supported"),
        ("sbatch --array=3-1 --wrap 'echo ran'", "not a list of numbers"),
        ("sbatch --array=0-1 --wrap 'test $SLURM_ARRAY_TASK_ID = 0'", "task 1 of the job wrap"),
        ("""sbatch --wrap 'sbatch -d afterok:$SLURM_JOB_ID --wrap "echo ran"'""", "cannot wait"),
        ("uv run --with six==0.1 echo ran", "six==0.1 is not known to be installed"),
        ("uv run -p 2.7 echo ran", "asks for Python 2.7"),
        ("pipenv run echo ran", "[scripts] of Pipfile"),
        ("qsub job.sh", "never uses a real cluster"),
    ],
)
def test_what_cannot_be_kept_fails_the_run_though_the_script_goes_on(tmp_path, line, why):
    write(tmp_path, {"real/qsub": "#!/bin/sh\necho ran"})
    (tmp_path / "real/qsub").chmod(0o755)
    files = {"go.sh": f"{line}\necho end", "Pipfile": "[scripts]\nx = 'y'\necho = 'python x.py'\n"}
    ran = launch(tmp_path, "bash go.sh", files, PATH=f"{tmp_path}/real:/usr/bin:/bin")
    assert ran.status and why in ran.said and "ran" not in ran.lines


@pytest.mark.slow
def test_submitit_finds_the_stand_ins_and_gets_its_results(tmp_path):
    script = """
        import submitit
        pool = submitit.AutoExecutor(folder="logs")
        print(pool.cluster, *(job.result() for job in pool.map_array(abs, [-3, -4])))
    """
    packages = sysconfig.get_path("purelib")
    ran = launch(tmp_path, f"PYTHONPATH={packages} python a.py", {"a.py": script})
    assert ran.status == 0 and "slurm 3 4" in ran.lines, ran.said


@pytest.mark.slow
def test_a_job_script_is_built_and_its_failure_is_named(project):
    job = "#!/bin/bash\n#SBATCH -a 0-2\n#SBATCH -o %a.out\nsrun uv run fit.py\necho done"
    fit = "import os; print('value:', 6 / ({} - int(os.environ['SLURM_ARRAY_TASK_ID'])))"
    plan = plan_for("sbatch job.sh", extract="pattern = 'value: (\\S+)', pick = 'last'")
    project.write({"job.sh": job, "fit.py": fit.format(4), "rra.toml": plan})
    assert project.build().tasks[0].value == 3
    task = project.write({"fit.py": fit.format(1)}).build().tasks[0]
    assert task.value is None and "ZeroDivisionError" in task.reason


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("quarto publish a.qmd", "only `quarto render"),
        ("quarto render a.qmd -P k:2", "-P is not supported"),
        ("quarto render a.qmd", "eval: false"),
    ],
)
def test_quarto_refuses_what_it_cannot_keep(tmp_path, command, reason):
    document = "---\nexecute:\n  eval: false\n---\n```{python}\nprint(1)\n```\n"
    ran = launch(tmp_path, command, {"a.qmd": document})
    assert ran.status and reason in ran.said


def test_the_authors_own_start_up_file_still_runs(tmp_path):
    files = {"lib/sitecustomize.py": "print('started')"}
    assert launch(tmp_path, "PYTHONPATH=lib python -c pass", files).lines == ["started"]
