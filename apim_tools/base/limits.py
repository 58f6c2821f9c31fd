"""What a description may cost. Each limit stands well above real use."""

MAX_DESCRIPTION_BYTES = 200 * 2**20  # after decompression, with every file that it refers to
MAX_NESTING = 256
MAX_ALIAS_NODES = 2_000_000  # what YAML aliases may add to a file
MAX_FILES = 5_000
MAX_MERGED_SCHEMAS = 1_000_000  # parts and properties that allOf may copy
MAX_ARGUMENTS = 1_000_000  # of all tools together, which references can multiply
