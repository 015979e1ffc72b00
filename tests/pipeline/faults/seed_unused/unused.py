import argparse
import random

parser = argparse.ArgumentParser()
parser.add_argument("--seed")
parser.parse_args()
print("value:", random.random())
