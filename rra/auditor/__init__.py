"""The audit: trace each value to its evidence, and list every reason to suspect it.

It reads a finished record and shares nothing with a build's roles: see docs/explanation/audit.md.
"""
