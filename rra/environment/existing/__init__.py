"""`--env-from`: read an environment that works from its files, and make a recipe of it."""
