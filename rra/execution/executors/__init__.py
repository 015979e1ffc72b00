"""Where a job is started: on this machine, or on Slurm."""
