"""Short ways to run a script, and a shop whose list has pages."""

from tests.toolset.agents import LangChain
from tests.toolset.shop import NUMBER, TEXT, operation, sent, shop


def run(source, code, /, framework=None, **settings):
    framework = framework or LangChain()
    tools = framework.tools(framework.kit(source, **{"code": True, **settings}))
    return framework.call(tools["run_python"], {"code": code})


def turn(*scripts):
    return [("run_python", {"code": code}) for code in scripts]


def skus(server):
    return [body["sku"] for body in sent(server)]


def paged_shop(server, count=7):
    """Its items are numbered from 0, and come three to a page."""

    def page(received):
        if received.method != "GET":
            return received.json()
        number = int(dict(received.query).get("page", 1))
        link = {"Link": f'<{server.url}/items?page={number + 1}>; rel="next"'} if 3 * number < count else {}
        previous = {"Link": f'<{server.url}/items?page=1>; rel="first"'}
        return 200, [{"id": id_} for id_ in range(count)][3 * number - 3 : 3 * number], link or previous

    server.routes["/items"] = page
    document = shop(server.url)
    document["paths"]["/items"]["get"] = operation("listItems", query={"page": NUMBER, "colour": TEXT})
    return document


def output(text):
    """What a script gave, without the list of failed writes that follows it."""
    return text.partition("\nWrites that failed or were refused")[0]
