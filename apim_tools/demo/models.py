"""Choosing a framework and a chat model, and naming whatever is missing for them."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NamedTuple

from apim_tools.base.errors import SettingsError, hint

_FRAMEWORKS = {"langchain": "langchain", "llamaindex": "llama_index.core"}
_PROVIDER_MODULES = {"langchain": "langchain_{}", "llamaindex": "llama_index.llms.{}"}


class Provider(NamedTuple):
    llamaindex_class: str
    keys: tuple[str, ...] = ()
    """Environment variables, of which one must be set."""


PROVIDERS = {
    "anthropic": Provider("Anthropic", ("ANTHROPIC_API_KEY",)),
    "google_genai": Provider("GoogleGenAI", ("GOOGLE_API_KEY", "GEMINI_API_KEY")),
    "groq": Provider("Groq", ("GROQ_API_KEY",)),
    "mistralai": Provider("MistralAI", ("MISTRAL_API_KEY",)),
    "ollama": Provider("Ollama"),
    "openai": Provider("OpenAI", ("OPENAI_API_KEY",)),
}


def chat_model(framework: str, model: str | None = None) -> Any:
    """The framework's chat model for `"provider:name"`, or with none, the rule-based stand-in."""
    if model is None:
        return driver(framework).stand_in()
    provider, _, name = model.partition(":")
    if not (provider and name):
        raise SettingsError(f'"{model}" is not a model. Write provider:name, as in openai:gpt-4o-mini.')
    frame = driver(framework)
    _check_provider(framework, provider)
    try:
        return frame.real_model(provider, name)
    except Exception as error:  # Each provider's package has errors of its own.
        raise SettingsError(f"the model {model} could not be set up: {error}") from error


def default_framework() -> str:
    return next((name for name, module in _FRAMEWORKS.items() if _installed(module)), "langchain")


def driver(framework: str) -> ModuleType:
    """The module that runs the demo in this framework. Importing a framework takes seconds, so it is done late."""
    if framework not in _FRAMEWORKS:
        raise SettingsError(f'"{framework}" is not a framework. {hint(framework, _FRAMEWORKS, "The frameworks")}')
    if not _installed(_FRAMEWORKS[framework]):
        raise SettingsError(f'the demo needs the extra "{framework}". In a clone, run: pip install ".[{framework}]"')
    return import_module(f"apim_tools.demo.with_{framework}")


def _check_provider(framework: str, provider: str) -> None:
    if provider not in PROVIDERS:
        if framework == "langchain":
            return  # LangChain knows many more providers, and reports a missing package itself.
        raise SettingsError(f'the demo has no provider "{provider}". {hint(provider, PROVIDERS, "Its providers")}')
    module = _PROVIDER_MODULES[framework].format(provider)
    keys = PROVIDERS[provider].keys
    package = module.replace("_", "-").replace(".", "-")
    missing = [] if _installed(module) else [f"the package {package} (pip install {package})"]
    if keys and not any(map(os.environ.get, keys)):
        missing.append(f"a key in the environment variable {keys[0]}")
    if missing:
        raise SettingsError(f"a model from {provider} needs {' and '.join(missing)}.")


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:
        return False
