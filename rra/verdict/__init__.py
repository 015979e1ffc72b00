"""Judge values against a paper's, by versioned rules, and recompute stored verdicts."""
