from pathlib import Path

Path("run1.json").write_text('{"acc": 0.5}')
Path("result.json").symlink_to("run1.json")
