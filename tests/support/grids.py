"""A study with a grid, and a paper with its table."""

PAPER = """
# Kelp

Table 2: Test accuracy.

| Method | Cora | Citeseer | Pubmed |
|---|---|---|---|
| GCN | 34.0 | 38.0 | 36.0 |
| Kelp (ours) | 44.0 | 48.0 | OOM |
| Quoted [7] | 50.5 | 51.5 | 52.5 |
"""
TRAIN = """
import sys
dataset, model = sys.argv[1:3]
print("accuracy:", (10 * len(model) + len(dataset)) / 100)
"""
EXPERIMENT = """
[[experiment]]
id = "main"
command = "python train.py {dataset} {model}"
grid = { dataset = ["cora", "citeseer", "pubmed"], model = ["gcn", "kelp"] }
"""
TABLE = r"""
[[table]]
id = "t2"
number = "2"
rows = { "GCN" = { model = "gcn" }, "Kelp (ours)" = { model = "kelp" } }
columns = { "Cora" = { dataset = "cora" }, "Citeseer" = { dataset = "citeseer" } }
scale = 100
extract = { pattern = 'accuracy: (\S+)' }
"""
PLAN = EXPERIMENT + TABLE
FILES = {"paper.md": PAPER, "train.py": TRAIN, "rra.toml": PLAN}
IDS = ["t2-gcn-cora", "t2-gcn-citeseer", "t2-kelp-cora", "t2-kelp-citeseer"]


def with_pubmed(plan):
    return plan.replace('"citeseer" } }', '"citeseer" }, "Pubmed" = { dataset = "pubmed" } }')
