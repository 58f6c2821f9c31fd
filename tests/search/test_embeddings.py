import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from langchain_core.embeddings import Embeddings
from llama_index.core.embeddings import BaseEmbedding

from apim_tools import FunctionGenerator, SettingsError
from apim_tools.search import embedder
from tests.search.models import GROUPS, Concepts
from tests.toolset.shop import depot, shop

URL = "http://127.0.0.1:9"


class ForLangChain(Concepts, Embeddings):
    pass


class ForLlamaIndex(BaseEmbedding):
    def _get_text_embedding(self, text):
        return Concepts().embed_query(text)

    _get_query_embedding = _aget_query_embedding = _get_text_embedding


def one_at_a_time():
    return SimpleNamespace(get_text_embedding=Concepts().embed_query, get_query_embedding=Concepts().embed_query)


def best(catalog, query, model):
    return [function.name for function in catalog.search(query, k=1, embeddings=model)]


def generate(**settings):
    return FunctionGenerator(shop(URL), **settings).generate()


@pytest.mark.parametrize("make", [Concepts, ForLangChain, ForLlamaIndex, one_at_a_time])
def test_a_model_of_either_framework_finds_what_keywords_miss(make):
    assert best(generate(), "Will it rain?", None) == []
    assert best(generate(), "Will it rain?", make()) == ["getWeather"]


def test_numpy_is_not_needed(monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    assert best(generate(), "Will it rain?", Concepts()) == ["getWeather"]


def test_keywords_decide_where_the_model_sees_no_difference():
    assert best(generate(), "add an item", Concepts()) == ["addItem"]
    assert best(generate(), "forecast", Concepts(groups=[])) == ["getWeather"]


def test_only_a_changed_text_is_embedded_again():
    document, model = shop(URL), Concepts()
    generator = FunctionGenerator(document)
    catalog = generator.generate()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda _: best(catalog, "rain", model), range(8))) == [["getWeather"]] * 8
    assert len(model.documents) == 3

    document["paths"]["/items"]["post"]["summary"] = "Refund a purchase"
    assert best(generator.generate() + FunctionGenerator(depot(URL)).generate(), "reimburse", model) == ["addItem"]
    assert model.documents[3:] == ["add item: Refund a purchase", "list trucks: List the trucks"]


def test_vectors_are_kept_in_the_cache(tmp_path):
    best(generate(cache=tmp_path), "rain", Concepts())
    assert best(generate(cache=tmp_path), "rain", later := Concepts()) == ["getWeather"]
    assert later.documents == []


def test_no_description_is_stored_with_the_vectors(tmp_path, server):
    server.default = shop(URL)
    server.default["paths"]["/items"]["get"]["summary"] = "See /openapi.json?key=hunter2222"
    best(FunctionGenerator(f"{server.url}/openapi.json?key=hunter2222", cache=tmp_path).generate(), "rain", Concepts())
    assert [b"hunter2222" in file.read_bytes() for file in tmp_path.glob("*/*")] == [False] * 5


@pytest.mark.parametrize("groups", [GROUPS[::-1], GROUPS[:3]])
def test_another_model_of_the_same_name_does_not_use_them(tmp_path, groups):
    best(generate(cache=tmp_path), "rain", Concepts())
    assert best(generate(cache=tmp_path), "rain", other := Concepts(groups)) == ["getWeather"]
    assert len(other.documents) == 3


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-4] + b"\x7f" * 4])
def test_damaged_vectors_are_made_again(tmp_path, damage):
    best(generate(cache=tmp_path), "rain", Concepts())
    [file] = (tmp_path / "vectors-1").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    for embedded in (3, 0):
        assert best(generate(cache=tmp_path), "rain", model := Concepts()) == ["getWeather"]
        assert len(model.documents) == embedded


def test_keywords_answer_while_the_model_fails(caplog):
    catalog, model = generate(), Concepts()
    model.failure = ConnectionError("the key sk-secret was refused")
    assert best(catalog, "forecast", model) == best(catalog, "weather", model) == ["getWeather"]
    [record] = caplog.records
    assert "ConnectionError" in record.getMessage() and "sk-secret" not in record.getMessage()

    model.failure = None
    assert best(catalog, "rain", model) == ["getWeather"]


@pytest.mark.parametrize("vectors", [None, [], [[1.0]] * 3, [[float("nan")] * 5] * 3, [["a"] * 5] * 3, [[]] * 3])
def test_keywords_answer_where_the_vectors_are_no_good(vectors):
    model = Concepts()
    model.embed_documents = lambda texts: vectors
    assert best(generate(), "forecast", model) == ["getWeather"]


def test_a_model_that_hangs_is_given_up_on(monkeypatch):
    monkeypatch.setattr(embedder, "QUERY_SECONDS", 0.05)
    catalog, model, released = generate(), Concepts(), threading.Event()
    best(catalog, "rain", model)
    model.embed_query = lambda text: released.wait()
    assert best(catalog, "forecast", model) == ["getWeather"]
    released.set()


@pytest.mark.parametrize("mistake", ["all-MiniLM-L6-v2", Concepts, len])
def test_what_is_no_model_is_refused(mistake):
    with pytest.raises(SettingsError, match="embed_documents"):
        generate().search("rain", embeddings=mistake)


def test_a_search_keeps_neither_the_functions_nor_the_model_alive():
    catalog, model = generate(), Concepts()
    used = [weakref.ref(model), *map(weakref.ref, catalog.search("rain", embeddings=model))]
    del catalog, model
    gc.collect()
    assert [each() for each in used] == [None] * 4
