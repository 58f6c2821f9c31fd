"""The `apim-tools` command: from arguments to an exit status, with a short message in place of any traceback."""

import os
import sys
from collections.abc import Sequence

from apim_tools.base.errors import APIMError
from apim_tools.cli.output import complain, logs_as_warnings
from apim_tools.cli.parser import parse

__all__ = ["main"]


_MISTAKE = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141

# The library's errors name Python arguments, so the command adds the flag that matches each.
_FLAGS = {"base_url": "--base-url", "auth=": "--source-auth-env", "Folder(...)": "--gateway", "reads=": "--read"}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit status."""
    try:
        options = parse(sys.argv[1:] if argv is None else argv)
        from apim_tools.cli import commands  # Late, so that --help is quick and Ctrl-C is caught meanwhile.

        with logs_as_warnings():
            return commands.BY_NAME[options.command](options)
    except KeyboardInterrupt:
        complain("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more as it exits, and would report the same fault.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except Exception as error:
        complain(_explain(error))
        return _MISTAKE


def _explain(error: Exception) -> str:
    if not isinstance(error, APIMError):
        return f"{type(error).__name__}: {error}"
    flags = [f"Here, {name.rstrip('=')} is the flag {flag}." for name, flag in _FLAGS.items() if name in str(error)]
    return "\n".join([str(error), *flags])
