"""From an operation to the name, description and JSON schema that a model sees."""
