"""What every other folder may use: errors, limits, locks, sync and async, and safe text for a terminal or a page."""
