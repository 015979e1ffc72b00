"""Where a run is made: one module for each executor, and the table of them."""

# Classes are named, so that `rra --help` loads none.
EXECUTORS = {
    "local": "rra.execution.executors.local:Local",
    "slurm": "rra.execution.executors.cluster:Cluster",
}
