"""From bytes to plain data: encodings, JSON and YAML."""
