import os


def plot(matplotlib):
    matplotlib.use("TkAgg")


assert (os.environ["MPLBACKEND"], os.environ["WANDB_MODE"]) == ("Agg", "offline")
print("value: 1")
