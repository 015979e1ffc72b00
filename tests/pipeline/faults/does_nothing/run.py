import sys
import warnings

warnings.warn("old", stacklevel=1)
if sys.argv[1:]:
    print("value: 1", file=sys.stderr)
