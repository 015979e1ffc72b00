"""From a plan as it is written to one of ordinary experiments and tasks."""
