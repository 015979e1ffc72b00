"""Auditor: trace each value to its evidence, and raise a lead wherever it may not be a measurement.

It reads a finished record and shares nothing with a build's roles: see docs/audit.md.
"""
