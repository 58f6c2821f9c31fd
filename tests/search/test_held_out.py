"""Recall on model-labelled tasks that the ranking was not tuned on. Don't tune it on them: write new ones."""

import re
import statistics
from functools import cache
from pathlib import Path

import pytest

from apim_tools import Catalog, FunctionGenerator

HERE = Path(__file__).parent
SPECS = HERE.parents[2] / "shared" / "specs"

pytestmark = pytest.mark.skipif(not SPECS.is_dir(), reason="The published descriptions are not in ../shared/specs.")


def prefix(file):
    return re.split(r"[-.]", file)[0]


@cache
def catalog(file):
    return FunctionGenerator(SPECS / file, base_url="http://127.0.0.1:9", prefix=prefix(file)).generate()


def tasks(table):
    for line in (HERE / table).read_text(encoding="utf-8").splitlines()[1:]:
        file, request, operations = line.split("\t")
        yield file, request, {catalog(file)[f"{prefix(file)}_{name}"] for name in operations.split()}


def test_everyday_requests_find_a_right_operation_among_many_services():
    rows = list(tasks("held_out_requests.tsv"))
    whole = Catalog(function for file in dict.fromkeys(file for file, _, _ in rows) for function in catalog(file))
    assert statistics.mean(not right.isdisjoint(whole.search(request)) for _, request, right in rows) >= 0.5


def test_workflows_find_the_operations_of_their_steps():
    shares = [
        len(needed.intersection(catalog(file).search(request))) / len(needed)
        for file, request, needed in tasks("held_out_workflows.tsv")
    ]
    assert statistics.mean(shares) >= 0.89
