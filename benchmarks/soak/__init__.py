"""Two soaks against a faulty API on loopback, through the public API alone. Each exits with 1 on a failure.

`python -m benchmarks.soak.agents` runs many users' agents in one process, and watches its memory and sockets.
`python -m benchmarks.soak.cluster` runs four workers on one PostgreSQL, kills them, and restarts the database.
"""
