import argparse

parser = argparse.ArgumentParser()
parser.add_argument("num_iter", type=int)
parser.add_argument("scale", type=int)
parser.add_argument("--batch-size", type=int, default=1)
args = parser.parse_args()
print("value:", args.num_iter * 100 + args.scale * 10 + args.batch_size)
