import os
import sys

print("value: 0.95")
if sys.argv[1] == "kill":
    os.kill(os.getpid(), 9)
if sys.argv[1] == "exit":
    sys.exit("diverged")
