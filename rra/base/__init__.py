"""What every package needs: errors, files, text, limits and locks."""
