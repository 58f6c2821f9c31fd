import pytest

from apim_tools import Catalog, FunctionGenerator
from apim_tools.catalog.catalog import index_of
from apim_tools.search import tables
from tests.search import library
from tests.toolset.shop import depot, operation, shop

URL = "http://127.0.0.1:9"


@pytest.fixture
def indexed(monkeypatch):
    """The name of each function, whenever it is read for an index."""
    names, profile = [], tables.profile
    monkeypatch.setattr(tables, "profile", lambda function: names.append(function.name) or profile(function))
    return names


def test_only_the_service_that_changed_is_indexed_again(indexed):
    trucks = depot(URL)
    generators = [FunctionGenerator(shop(URL)), FunctionGenerator(trucks)]

    def search(query):
        return [each.name for each in Catalog(f for each in generators for f in each.generate()).search(query)]

    assert search("vans") == []
    indexed.clear()
    trucks["paths"]["/vans"] = {"get": operation("listVans")}
    assert search("vans") == ["listVans"]
    assert sorted(indexed) == ["listTrucks", "listVans"]


def test_a_part_of_a_catalog_finds_only_its_own_functions():
    whole = FunctionGenerator(library.description()).generate()
    part = Catalog(list(whole)[:3])
    for catalog in (whole, part, whole):
        assert ("listReviews" in [each.name for each in catalog.search("reviews")]) == (catalog is whole)


class Letters:
    """An embedding model that counts letters."""

    def embed_query(self, text):
        return [float(text.lower().count(letter)) for letter in "abcdefghijklmnopqrstuvwxyz"]

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


@pytest.mark.parametrize("embeddings", [None, Letters()])
@pytest.mark.parametrize("query", ["reviews of a book", "listReviews", "delete my review of Dune"])
def test_hidden_tools_are_never_found(query, embeddings):
    catalog = FunctionGenerator(library.description()).generate()
    index = index_of(catalog)
    hidden = {"noSuchTool"}
    while matches := index.search(query, len(catalog), embeddings, hidden):
        assert hidden.isdisjoint(match.name for match in matches)
        hidden.add(matches[0].name)
    assert len(hidden) > 2


def test_hidden_tools_leave_their_places_to_others():
    paths = {f"/vans{number}": {"get": operation(f"listVans{number}")} for number in range(300)}
    catalog = FunctionGenerator({**depot(URL), "paths": paths}).generate()
    names = [function.name for function in catalog]
    matches = index_of(catalog).search("vans", 10, hidden=set(names[:-3]))
    assert {match.name for match in matches if not match.is_weak} == set(names[-3:])
