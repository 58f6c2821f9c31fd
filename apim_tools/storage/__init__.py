"""What is kept outside the process: the cache, a workspace's entries, and the database."""
