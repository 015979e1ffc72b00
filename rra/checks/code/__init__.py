"""Checks that read code and run none of it: plain functions that yield findings.

A line in a notebook is counted in its code, as `Revision.text` gives it.
"""
