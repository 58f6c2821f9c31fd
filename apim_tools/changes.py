"""What differs between two catalogs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Changes:
    """Names of functions. True where there are any."""

    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed)

    def __str__(self) -> str:
        groups = {"added": self.added, "removed": self.removed, "changed": self.changed}
        return "; ".join(f"{label}: {', '.join(names)}" for label, names in groups.items() if names) or "no changes"
