"""What the two adapters share: which tools there are now, and how one is called. Not public."""
