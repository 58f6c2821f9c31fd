"""A response's headers as a plain dict, because httpx searches and decodes its own list at every lookup."""

import httpx

HeaderValues = dict[str, str]
"""By name, in lower case."""


def header_values(headers: httpx.Headers) -> HeaderValues:
    """Repeated `Link` headers are joined, since each has links of its own. Of any other, the last one counts."""
    values: HeaderValues = {}
    encoding = headers.encoding
    for raw_name, raw_value in headers.raw:
        name = raw_name.lower().decode(encoding)
        value = raw_value.decode(encoding)
        values[name] = f"{values[name]}, {value}" if name == "link" and name in values else value
    return values
