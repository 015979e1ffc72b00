#!/usr/bin/env bash
# Plays every role of this study with prepared answers. Usage: walkthrough.sh DIR
set -euo pipefail
here="$(dirname "$0")"
out="${1:?Give a new folder for the build.}"

# The reply to an answer is the next brief. `next` checks that it is the one expected.
next() { grep -F "# Your role: $1" <<<"$reply"; }
submit() { reply="$(rra submit "$out" "$here/answers/$1.yaml")" || { echo "$reply"; return 1; }; }

# Exit status 1 is the pause.
rra build "$here/code" --paper "$here/paper.md" -o "$out" --agent external --jobs 2 || [ $? = 1 ]
reply="$(rra next "$out")"

next Intake
rra tool "$out" read_paper table=1
submit intake

next Aligner
rra tool "$out" read_file path=policies.py
submit aligner

next Planner
rra tool "$out" edit path=policies.py start=1 new=$'import math\nimport os' \
  kind=convenience reason='The next change reads a variable.' trigger='The conflict over the bonus.'
rra tool "$out" edit path=policies.py old='2 * math.log(t)' \
  new='float(os.environ.get("BONUS", 0.5)) * math.log(t)' kind=correctness \
  reason="The bonus is the paper's, unless BONUS says otherwise." trigger='the square root of ln(t) / (2n)'
submit planner

next 'Reviewer of the plan'
submit reviewer-objects
next Planner
submit planner-again
next 'Reviewer of the plan'
submit reviewer-agrees

next Reproducer
rra tool "$out" edit path=simulate.py old='split(",")' new='split("\t")' kind=run \
  reason='The file of arms has tabs, not commas.' trigger='IndexError: list index out of range'
rra tool "$out" run experiment=close
submit reproducer

next 'Reviewer of the execution'
submit reviewer-agrees
next Distiller
submit distiller
next 'Reviewer of the handoff'
submit reviewer-agrees

# The last reply has the results. Two tasks are blocked, because their data is missing.
echo "$reply"
rra validate "$out/artifact"
