"""Reads the schemas of every OpenAPI version into one flat table of JSON Schema 2020-12."""
