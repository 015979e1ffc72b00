import random
import sys

random.seed(int(sys.argv[1]))
print("value:", random.random() + random.SystemRandom().random() / 1000)
