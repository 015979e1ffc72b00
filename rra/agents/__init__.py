"""Model and coding-agent back ends, and the loop that gives them a task."""
