import random

random.seed(0)
print("value:", round(random.random(), 2))
