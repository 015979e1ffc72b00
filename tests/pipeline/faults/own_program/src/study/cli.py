import sys


def main():
    print("value:", sys.argv[2])
