import json
from pathlib import Path

scale = float(Path("data.txt").read_text())
cache = Path("cache.json")
if not cache.exists():
    cache.write_text(json.dumps(2 * scale))
print("value:", json.loads(cache.read_text()))
