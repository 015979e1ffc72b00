"""Order the roles, save after each step, and resume."""
