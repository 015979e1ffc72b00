import itertools
import time

for epoch in itertools.count():
    print(f"epoch {epoch} best: {epoch}")
    time.sleep(0.001)
