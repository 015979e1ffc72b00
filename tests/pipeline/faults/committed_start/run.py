import random
import sys
from pathlib import Path

start = Path("start.txt")
if not start.exists():
    start.write_text(str(random.Random(int(sys.argv[1])).randrange(10)))
print("value:", start.read_text())
