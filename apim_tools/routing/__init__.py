"""From a function and a model's arguments to a reply: routes, credentials, sending and reading."""
