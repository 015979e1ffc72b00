from pathlib import Path

print("value:", Path("/mnt/lab/test.txt").read_text())
