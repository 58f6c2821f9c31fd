"""Uses an installation that has only the extras named as arguments."""

import sys
from importlib import import_module

from apim_tools import ApiKey, FunctionGenerator, Router
from apim_tools.demo import Store

PARIS = {"city": "Paris"}


def through_langchain(generator: FunctionGenerator, router: Router) -> str:
    from langchain_apim import APIMToolkit

    toolkit = APIMToolkit(generator, router=router)
    toolkit.middleware()
    return toolkit.get_tools()[0].invoke(PARIS)


def through_llamaindex(generator: FunctionGenerator, router: Router) -> str:
    from llamaindex_apim import APIMToolSpec

    return APIMToolSpec(generator, router=router).to_tool_list()[0].call(**PARIS).content


def import_error(module: str) -> str:
    try:
        import_module(module)
    except ImportError as error:
        return str(error)
    return "no error"


with Store() as store, Router(default=ApiKey(store.api_key)) as router:
    generator = FunctionGenerator(store.description_url, paths="/weather/*")
    assert router.call(generator.generate()["getWeather"], PARIS).data["city"] == "Paris"
    for extra, call in {"langchain": through_langchain, "llamaindex": through_llamaindex}.items():
        if extra in sys.argv[1:]:
            assert "temperature_c" in call(generator, router)
        else:
            assert f"[{extra}]" in import_error(f"{extra}_apim"), import_error(f"{extra}_apim")
print("It works.")
