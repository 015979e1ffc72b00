"""An artifact in the forms that others ask for, a module each: see docs/reference/export.md."""
