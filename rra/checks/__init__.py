"""`rra check`: faults in the code, in its declared packages, and against the paper."""
