"""What a write will change in its record, and whether the record changed while a reviewer decided. No I/O.

`write` and `record` say what is sent and what was read. `compare` pairs them up as `fields`, which `wording` shows to
the reviewer and `conflicts` checks again after a yes. What is shown comes from the shaped record alone, so it can't
reveal what a shape hides. What is checked comes from the whole record, and is stored only as digests.
"""
