"""An artifact in the forms that others ask for: see docs/export.md. One module a format."""
