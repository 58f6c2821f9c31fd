"""Asking a reviewer, and sending exactly what they approved, once.

A framework pauses by raising, and resumes by running the tool again from its start, perhaps in another process. So
the question, and later the result, are kept in a record (`record.py`) in the paused run's own state. `attempt.py` takes
that record up, `question.py` words the question and checks that its answer still fits, and `claims.py` lets only one
worker act on it.
"""
