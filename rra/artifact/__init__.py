"""Render an artifact from the record, and validate one."""
