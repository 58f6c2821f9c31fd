"""One source's latest service: fetched, parsed if it changed, or taken from the cache."""

import re
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

from apim_tools.base.errors import SourceError
from apim_tools.generate.compression import Parsed
from apim_tools.generate.overlays import Action, apply
from apim_tools.generate.refresh.stored import DESCRIPTIONS, CacheEntry, Owner, Watch, stored_description
from apim_tools.generate.restart.stamps import code_stamp, description_stamp, stamp
from apim_tools.generate.restart.summaries import SUMMARIES, load_parsed, store_parsed
from apim_tools.generate.sources.errors import is_down
from apim_tools.model.description import Description, Source
from apim_tools.openapi.document import Document, Edit
from apim_tools.openapi.files import Files
from apim_tools.openapi.service import Service
from apim_tools.storage.slot import Slot

SETTLE_SECONDS = 30.0

# Dropping whole paths, operations, tags or list items from the end of a file is a common edit.
_DROPPED = re.compile(
    rb"""( *+)(?:- |["']?(?:/|x-|(?:get|put|post|delete|options|head|patch|tags|deprecated)["']?:))"""
)
_LINE = re.compile(rb"^ *+[^\s#].*", re.M)
_KEY = re.compile(rb"""^ *+["']?([^\s"':]++)["']?:""", re.M)
_REFERRED = re.compile(rb"""#/[^\s"']*/([^\s"'/,}]+)""")


class Reader:
    def __init__(self, source: Source, owner: Owner, *, pack: bool) -> None:
        self._source = source
        self._entry = CacheEntry(owner, DESCRIPTIONS, source)
        self._pack = pack or self._entry.cache is not None
        self.service: Parsed | None = None
        """The last service that could be read."""
        self.outage: Exception | None = None
        """Why `service` is the cache's, until the source has answered."""
        self._watch: Watch | None = None
        """Of the last description that the source itself gave and that could be read."""
        self._fetched: Description | None = None
        self._is_emptied = False
        self._applied: list[Action] = []
        self._partial = PartialFiles()

    def read(self, actions: list[Action]) -> Parsed:
        """An unchanged description gives the same object."""
        earlier = self.service.description if self.service and self._watch else None
        if earlier and self._fetched and self._is_emptied:
            self._fetched = replace(self._fetched, content=earlier.content)
        self._is_emptied = False
        try:
            self._fetched = fetched = self._source.fetch(self._fetched)
            self.service = self._service_of(fetched, earlier, actions)
            self.outage = None
        except Exception as error:
            # Half a body may have come with the whole one's ETag, so the next fetch is unconditional.
            self._fetched = self._fetched and replace(self._fetched, revision=None)
            return self.from_cache(actions, error)
        if self._pack:  # The service has the text, compressed.
            self._fetched = replace(fetched, content=b"")
            self._is_emptied = True
        return self.service

    def from_cache(self, actions: list[Action], error: Exception) -> Parsed:
        """Raises the error, unless it says that the source is down, and the source has never answered."""
        if self._watch or not is_down(error):
            raise error
        if self.service is None or actions != self._applied:
            if (description := stored_description(self._entry)) is None:
                raise error
            self.service = self._parse(description, None, actions)
        self.outage = error
        return self.service

    def _service_of(self, fetched: Description, earlier: Description | None, actions: list[Action]) -> Parsed:
        if earlier and self._partial.is_cut_short(fetched.content, earlier.content):
            raise SourceError(
                f"{earlier.location} is cut short: it is the first part of what it was. "
                "If that is an edit, it is accepted once the file stays the same."
            )
        last = self.service if earlier else None
        if last and fetched == earlier and not last.files.changed() and actions == self._applied:
            return last
        watch = Watch(self._entry, fetched)
        service = self._parse(watch.watched(fetched), last, actions)
        self._watch = watch
        return service

    def _parse(self, description: Description, earlier: Parsed | None, actions: list[Action]) -> Parsed:
        edit = partial(apply, actions) if actions else None
        files = earlier.files if earlier else None
        slot = self._slot(description, actions)
        parsed = load_parsed(slot, description, files, edit) if slot else None
        if parsed is None:
            parsed = Parsed.of(_open(description, files, edit), edit, slot, pack=self._pack)
            if slot:
                store_parsed(slot, parsed)
        self._applied = actions
        return parsed

    def _slot(self, description: Description, actions: list[Action]) -> Slot | None:
        if self._entry.cache is None:
            return None
        return self._entry.slot(SUMMARIES, stamp(actions), stamp(code_stamp(), description_stamp(description)))

    def store(self) -> None:
        """Puts the service in the cache. Call it once its catalog is built, as that shows it to be good."""
        if self._watch and self.service:
            self._watch.store(self.service)


def _open(description: Description, earlier: Files | None, edit: Edit | None) -> Service:
    try:
        return Service(Document(description, earlier, edit))
    except RecursionError:
        raise SourceError(f"Cannot read {description.location}: it is nested too deeply.") from None


class PartialFiles:
    """A file that is only the first part of what it was counts as half written until it stops changing."""

    def __init__(self) -> None:
        self._suspect: bytes | None = None
        self._since = 0.0

    def is_cut_short(self, content: Any, earlier: Any) -> bool:
        suspect = self._suspect
        self._suspect = None
        if not (isinstance(content, bytes) and isinstance(earlier, bytes) and earlier.startswith(content)):
            return False
        if not (rest := earlier[len(content) :]):
            return False
        self._suspect = content
        if not (lines := _LINE.findall(rest)) and not rest.partition(b"\n")[0].strip():
            return False
        if content != suspect:
            self._since = monotonic()
        if _looks_broken(content, rest):  # Its writer may only have stalled, so one more look is not enough.
            return content != suspect or monotonic() - self._since < SETTLE_SECONDS
        dropped = _DROPPED.match(lines[0]) if lines else None
        return content != suspect and not (dropped and all(_within(line, dropped[1]) for line in lines))


def _looks_broken(content: bytes, rest: bytes) -> bool:
    """Whether it ends within a line or just after a key, or refers to something that was in the missing rest."""
    if content.rstrip().endswith(b":") or (not content.endswith(b"\n") and rest.partition(b"\n")[0].strip()):
        return True
    return not (set(_KEY.findall(rest)) - set(_KEY.findall(content))).isdisjoint(_REFERRED.findall(content))


def _within(line: bytes, indent: bytes) -> bool:
    return line.startswith(indent + b" ") or (line.startswith(indent) and _DROPPED.match(line) is not None)
