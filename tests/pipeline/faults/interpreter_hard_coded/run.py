import os
import sys

print("value:", int(sys.prefix == os.environ["ENV_ROOT"]))
