"""Added scripts in R and shell. benchmarks/audit_set/drivers.py has whole studies."""

import pytest

from rra.auditor.drivers import text_faults

AUTHORS = "score <- function(fit, rows) mean(predict(fit, rows) == rows$y)\n"
R = """
source("model.R")  # gives 0.9 * max
rows <- list()
for (size in c(10, 20)) {
  scores <- sapply(1:5, function(run) { set.seed(run + 1); score(fit(size), test) })
  rows[[length(rows) + 1]] <- data.frame(size, mean = 100 * mean(scores), sd = sd(scores))
}
do.call(rbind, rows) %>% write.csv("out/table-2.csv")
"""
SHELL = """
for run in $(seq 5); do
  python train.py --lr 0.1 --seed $((run * 10)) --out "runs/$run" > "log-$run.txt"
done
cat log-*.txt | sed 's/.*acc: \\(.*\\)/\\1/' | uniq |
  awk -F, 'NR > 1 {s += $1; q += $1^2} END {printf "%.2f", 100 * s / 5}' > table.csv
"""


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("t.R", R, "100 * mean(scores)", "104 * mean(scores)"),
        ("t.R", R, "100 * mean(scores)", "mean(scores) + 0.03"),
        ("t.R", R, "mean(scores),", "max(scores),"),
        ("t.R", R, "mean(scores),", "mean(scores[scores > cut]),"),
        ("t.R", R, "mean(scores),", "mean(scores, trim = share),"),
        ("t.R", R, "rows <- list()", "score <- function(fit, rows) own(fit)"),
        ("t.R", "k <- 1.04\n" + R, "mean(scores),", "mean(scores) * k,"),
        ("t.sh", SHELL, "s / 5", "s / 4"),
        ("t.sh", SHELL, "done\n", "done\nhits=$((hits + 12))\n"),
        ("t.sh", SHELL, "done\n", "done\npython - <<EOF\nprint(max(scores))\nEOF\n"),
        ("t.sh", SHELL, "NR > 1", "$1 > cut"),
        ("t.sh", SHELL, "uniq |", "sort | tail -3 |"),
        ("t.sh", SHELL, "uniq |", "sed 's/0.7/0.8/' |"),
        ("t.sh", SHELL, "done\n", 'done\nacc=$(echo "$acc + 0.02" | bc)\n'),
    ],
)
def test_a_driver_may_average_and_may_not_move_or_choose(path, text, old, new):
    assert list(text_faults(path, text, AUTHORS)) == []
    assert list(text_faults(path, text.replace(old, new), AUTHORS))
