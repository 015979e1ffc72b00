"""Where a job is isolated: one module for each sandbox."""
