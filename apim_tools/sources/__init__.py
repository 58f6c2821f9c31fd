"""Where a description comes from: a file, a URL, a folder or a gateway."""
