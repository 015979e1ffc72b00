"""Take in, survey and edit a paper's code, without running any of it."""
