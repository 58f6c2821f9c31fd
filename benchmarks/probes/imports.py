"""The cost of an import. Nothing else is loaded first, which would pay for part of it."""

import time


def statement(code: str) -> dict[str, float]:
    start = time.process_time()
    exec(code, {})
    return {"seconds": time.process_time() - start}
