from pathlib import Path

if not Path("m.done").exists():
    Path("m.txt").write_text("0.5")
print("value:", Path("m.txt").read_text())
