"""The only place that starts a process: sandboxes, runs and the ledger."""
