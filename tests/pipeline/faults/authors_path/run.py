from pathlib import Path

ROOT = "/mnt/lab/project/"
value = Path(ROOT + "data/train.txt").read_text()
Path("/home/author/results/out.txt").write_text(value)
print("value:", value)
