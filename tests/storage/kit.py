import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

DAY = 86_400

needs_fork = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")


def in_threads(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def in_processes(count, work):
    """What `work(number)` gives in each of some forked processes, which start together."""
    fork = multiprocessing.get_context("fork")
    start = fork.Barrier(count)
    results = fork.Queue()

    def run(number):
        start.wait()
        try:
            results.put((number, work(number)))
        except Exception as error:
            results.put((number, error))

    workers = [fork.Process(target=run, args=(number,)) for number in range(count)]
    for worker in workers:
        worker.start()
    by_number = dict(results.get(timeout=90) for _ in workers)
    for worker in workers:
        worker.join()
    for result in by_number.values():
        if isinstance(result, Exception):
            raise result
    return [by_number[number] for number in range(count)]
