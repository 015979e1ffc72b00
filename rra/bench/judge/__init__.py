"""The Judge of `rra bench`: what it is shown, what it hands in, and its gates."""
