"""Read what a paper prints."""
