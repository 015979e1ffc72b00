"""`--worked`: finished work in a copy of the code becomes a plan and a change record."""
