import random
import sys

random.seed(int(sys.argv[1]))
print("value:", round(random.uniform(0.79, 0.81), 3))
