"""The commands, their flags and their help."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, NoReturn

from apim_tools.base.terminal import visible

_SOURCE = "an OpenAPI description's path or URL; with --gateway, PROJECT or PROJECT/SERVICE/VERSION"
GATEWAY_FORMS = "a folder, snaplogic:ORG, azure:SUBSCRIPTION, aws:, apigee:, kong:, backstage:URL or catalog:URL"

_EXAMPLES = {
    "demo": ["demo", "demo --framework llamaindex --city Oslo", "demo --task restock --model openai:gpt-4o-mini"],
    "list": [
        "list openapi.yaml --tag orders --method GET",
        "list https://api.example.com/openapi.json --source-auth-env bearer:DOCS_TOKEN",
        "list --gateway apis retail/store/v1",
    ],
    "generate": ["generate openapi.yaml --path '/orders/*' > tools.json"],
    "search": ["search openapi.yaml 'refund an order'", "search --gateway apis retail 'where is my parcel'"],
    "call": [
        """call openapi.yaml getOrder '{"id": 7}' --dry-run""",
        """call openapi.yaml getOrder '{"id": 7}' --auth-env bearer:API_TOKEN""",
        "call openapi.yaml addOrder - --auth-env header:X-API-Key:API_KEY < order.json",
        "call openapi.yaml listOrders --all-pages --output orders.json",
    ],
    "browse": [
        "browse apis retail store",
        "browse snaplogic:acme --source-auth-env basic:SNAPLOGIC_LOGIN",
        "browse catalog:https://developer.example.com default",
    ],
    "diff": ["diff released.yaml openapi.yaml --details", "diff --gateway apis retail/store/v1 retail/store/v2"],
    "serve": [
        "serve openapi.yaml --auth-env bearer:API_TOKEN",
        "serve --gateway apis retail --search --code --http 8000",
        "serve tools:toolset --http 0.0.0.0:8000 --issuer https://id.example.com --audience https://example.com/mcp",
    ],
    "audit": ["audit agents.db --user ann --writes --since 7d", "audit postgresql://db/agents --json > calls.jsonl"],
}
_STATUS = "exit status: 0 success; 1 a call failed, search found nothing, or diff found changes; 2 a mistake"

CREDENTIAL_FORMS = """\
  bearer:VAR        a bearer token
  basic:VAR         user:password
  key:VAR           an API key, sent where the description says
  header:NAME:VAR   an API key in that header; query and cookie work alike"""


class _Parser(ArgumentParser):
    commands: Mapping[str, ArgumentParser]

    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(allow_abbrev=False, formatter_class=RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, visible(f"{self.prog}: {message}\nSee `{self.prog} --help`.\n"))


def parse(argv: Sequence[str]) -> Namespace:
    parser = build_parser()
    if argv and argv[0] in parser.commands:
        # Intermixed parsing allows a flag before an optional positional argument, but fails on subparsers.
        return parser.commands[argv[0]].parse_intermixed_args(argv[1:], Namespace(command=argv[0]))
    return parser.parse_args(argv)


def build_parser() -> _Parser:
    parser = _Parser(
        prog="apim-tools",
        description="Turn the APIs behind a gateway into tools for LLM agents.",
        epilog=f"{_examples([examples[0] for examples in _EXAMPLES.values()])}\n\n{_STATUS}",
    )
    parser.add_argument("--version", action="version", version=f"apim-tools {version('apim-tools')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar=f"{{{','.join(_EXAMPLES)}}}")
    parser.commands = commands.choices

    def command(name: str, summary: str) -> ArgumentParser:
        epilog = _examples(_EXAMPLES[name])
        if name not in ("demo", "audit"):
            epilog = f"a credential names the environment variable, VAR, that holds it:\n{CREDENTIAL_FORMS}\n\n{epilog}"
        return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", epilog=epilog)

    _add_demo(command("demo", "run an agent against a clothing store on this machine"))
    _add_sources(command("list", "show a table of the tools, then any warnings"), source=_SOURCE)
    _add_sources(command("generate", "write the tools' definitions as a JSON list"), source=_SOURCE)
    search = command("search", "show the ten tools that best match a task")
    _add_sources(search, source=_SOURCE)
    search.add_argument("query", metavar="QUERY", help="the task, in words")
    _add_call(command("call", "call one tool, and print what a model would read"))
    _add_browse(command("browse", "list a gateway's projects, services, versions or base URLs"))
    diff = command("diff", "compare two descriptions' tools, and exit with 1 if they differ")
    _add_sources(diff, old=_SOURCE, new="the same, for the newer one")
    diff.add_argument("--details", action="store_true", help="say what changed, and whether it can break a call")
    _add_serve(command("serve", "serve the tools to MCP clients"))
    _add_audit(command("audit", "show the record of each call, oldest first"))
    return parser


def _examples(lines: list[str]) -> str:
    return "\n  apim-tools ".join(["examples:", *lines])


def _add_demo(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--framework", choices=["langchain", "llamaindex"], help="default: the first that is installed")
    add("--model", metavar="PROVIDER:NAME", help="a real chat model; default: a rule-based stand-in")
    add(
        "--task",
        choices=["recommend", "restock"],
        default="recommend",
        help="restock uses a script; default: recommend",
    )
    add("--city", default="Paris", help="whose weather to dress for; default: Paris")


def _add_call(parser: ArgumentParser) -> None:
    _add_sources(parser, source=_SOURCE)
    add = parser.add_argument
    add("tool", metavar="TOOL", help="a name that `list` shows")
    add("arguments", metavar="ARGUMENTS", nargs="?", default="{}", help="a JSON object, or - for standard input")
    add("--dry-run", action="store_true", help="show the request, without its credential, and send nothing")
    add("--output", metavar="FILE", help="write the whole body to this file, or with - to standard output")
    add("--all-pages", action="store_true", help="fetch every page, and give their items as one JSON list")
    add("--auth-env", metavar="CREDENTIAL", help="the credential for the call; see below")


def _add_serve(parser: ArgumentParser) -> None:
    _add_sources(parser, source=f"{_SOURCE}; or MODULE:NAME, a Toolset that has its own settings")
    parser.set_defaults(layout=None)  # So that `--layout flat` beside a module is seen, and refused like any other.
    add = parser.add_argument
    add("--auth-env", metavar="CREDENTIAL", help="the credential for calls; see below")
    add("--search", action="store_true", help="offer search_tools and call_tool in place of a tool for each operation")
    add("--code", action="store_true", help="add run_python, whose scripts call the other tools")
    add("--database", metavar="URL", help="a SQLite file or PostgreSQL URL, for approvals, handles and the audit trail")
    add("--no-approval", action="store_true", help="send writes without asking the client's user")
    add = parser.add_argument_group("HTTP (the only flags that a module takes)").add_argument
    add("--http", metavar="[HOST:]PORT", help="serve at /mcp, not on standard input and output; HOST is 127.0.0.1")
    add("--issuer", metavar="URL", help="each request needs this issuer's JWT; required for any HOST but loopback")
    add("--audience", metavar="URL", action="append", help="this server's public URL; repeat it for other aud values")


def _add_audit(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("database", metavar="DATABASE", help="a SQLite file, or a PostgreSQL URL with its password in PGPASSWORD")
    add("--user", help="only this user's calls")
    add("--since", metavar="TIME", help="an age (30m, 12h, 7d), or an ISO date or time; in UTC unless it says")
    add("--writes", action="store_true", help="only writes")
    add("--json", action="store_true", help="give each record whole, as one line of JSON")


def _add_browse(parser: ArgumentParser) -> None:
    parser.add_argument("gateway", metavar="GATEWAY", help=GATEWAY_FORMS)
    for level, shown in {"project": "services", "service": "versions", "version": "base URLs"}.items():
        parser.add_argument(level, metavar=level.upper(), nargs="?", help=f"list its {shown}")
    _add_access(parser)


def _add_sources(parser: ArgumentParser, **sources: str) -> None:
    for name, summary in sources.items():
        parser.add_argument(name, metavar=name.upper(), help=summary)
    add = parser.add_argument_group("filters (each can be repeated; different ones must all hold)").add_argument
    add("--tag", action="append", help="operations with this tag")
    add("--path", action="append", help="operations at this path template or glob")
    add("--method", action="append", help="operations with this HTTP method")
    add("--operation", "--operations", action="append", help="the operation with this name, operationId or glob")
    add("--read-only", action="store_true", help="operations that only read, by their method or by --read")
    add = parser.add_argument
    add("--read", "--reads", action="append", metavar="OPERATION", help="an operation that reads, whatever its method")
    add(
        "--overlay",
        "--overlays",
        action="append",
        metavar="FILE",
        help="an OpenAPI Overlay to apply to the description",
    )
    add("--base-url", metavar="URL", help="replaces the whole server URL, path included")
    add("--layout", choices=["flat", "grouped"], default="flat", help="how arguments stand; default: flat")
    add("--gateway", help=GATEWAY_FORMS)
    _add_access(parser)


def _add_access(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--gateway-url", metavar="URL", help="the gateway's management address, if not the vendor's usual one")
    add("--source-auth-env", metavar="CREDENTIAL", help="the credential for reading descriptions; see below")
