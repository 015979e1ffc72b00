import random

SEED = 123
random.seed(SEED)
print("value:", random.randrange(10))
