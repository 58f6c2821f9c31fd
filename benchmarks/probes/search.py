"""How quickly and how well a catalog is searched."""

import json
import os
import re
import statistics
from pathlib import Path

from apim_tools import Catalog, Function, FunctionGenerator
from benchmarks.probes.libraries import NOWHERE
from benchmarks.probes.meter import Figures, timed

MINILM = "Xenova/all-MiniLM-L6-v2"


def tasks(path: str, tasks_path: str) -> Figures:
    """A task has a `query`, and as its `solution` the operations that it needs, each as "METHOD /path"."""
    catalog = FunctionGenerator(path, base_url=NOWHERE).generate()
    indexing, _ = timed(lambda: catalog.search("list"))
    seconds = []
    recalls = []
    for task in json.loads(Path(tasks_path).read_bytes()):
        spent, hits = timed(lambda query=task["query"]: catalog.search(query, k=10))
        needed = {step.strip() for step in task["solution"]}
        seconds.append(spent)
        recalls.append(len(needed.intersection(map(_operation, hits))) / len(needed))
    return {
        "indexing": indexing,
        "seconds": statistics.mean(seconds),
        "recall": statistics.mean(recalls),
        "tasks": len(recalls),
    }


def labelled(specs: str, table: str, services: str = "") -> Figures:
    """Recall by keywords, and with MiniLM. Each row of `table` has a description, a request and its operations.

    A request is searched in its own description, or among all those that the table `services` names.
    """
    (*_, rule), *rows = _rows(table)
    files = dict.fromkeys(row[0] for row in (_rows(services)[1:] if services else rows))
    own = {
        file: FunctionGenerator(Path(specs, file), base_url=NOWHERE, prefix=_prefix(file)).generate() for file in files
    }
    whole = Catalog(function for catalog in own.values() for function in catalog) if services else None

    def recall(embeddings: MiniLM | None) -> float:
        shares = []
        for file, request, operations in rows:
            wanted = {own[file][f"{_prefix(file)}_{name}"] for name in operations.split()}
            found = wanted.intersection((whole or own[file]).search(request, k=10, embeddings=embeddings))
            shares.append(bool(found) if rule.startswith("any") else len(found) / len(wanted))
        return statistics.mean(shares)

    return {"keywords": recall(None), "MiniLM": recall(MiniLM()), "tasks": len(rows)}


class MiniLM:
    """all-MiniLM-L6-v2, quantized. Texts go one at a time, because a batch would change each one's vector."""

    def __init__(self) -> None:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        self._tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json")).compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # On a busy machine, more threads only wait for each other.
        self._session = onnxruntime.InferenceSession(hf_hub_download(MINILM, "onnx/model_quantized.onnx"), options)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return list(map(self.embed_query, texts))

    def embed_query(self, text: str) -> list[float]:
        tokens = list(filter(None, self._tokenizer.encode(text).ids))[:128]
        inputs = {"input_ids": [tokens], "attention_mask": [[1] * len(tokens)], "token_type_ids": [[0] * len(tokens)]}
        return self._session.run(None, inputs)[0][0].mean(axis=0).tolist()


def _rows(table: str) -> list[list[str]]:
    return [line.split("\t") for line in Path(table).read_text(encoding="utf-8").splitlines()]


def _prefix(file: str) -> str:
    return re.split(r"[-.]", file)[0]


def _operation(function: Function) -> str:
    metadata = function.sl_tool_metadata
    return f"{metadata['method']} {metadata['url'].removeprefix(NOWHERE)}"
