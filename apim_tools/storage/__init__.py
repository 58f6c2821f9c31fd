"""What is kept outside the process: the cache and a workspace's entries."""
