import random

data = random.Random(1).random()
random.seed(2)
print("value:", random.randrange(10))
