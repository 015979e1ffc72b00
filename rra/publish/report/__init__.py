"""report.html: one file that shows a reader what was found, and what it rests on."""
