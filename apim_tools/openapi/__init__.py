"""From the bytes of a description to its operations. Only this package knows one OpenAPI version from another."""
