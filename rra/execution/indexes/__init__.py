"""Package indexes. Jobs reach them through a proxy, which has the passwords and the cache."""
