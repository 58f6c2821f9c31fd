"""What a preview must know of Kubernetes, whose descriptions mark nothing `readOnly` and whose patches merge lists."""

from typing import Any

from apim_tools.toolset.preview.fields import Path

_MERGE_KEYS = {
    **dict.fromkeys(["containers", "initContainers", "ephemeralContainers", "env", "volumes"], "name"),
    **dict.fromkeys(["imagePullSecrets", "secrets", "schedulingGates", "resourceClaims"], "name"),
    **dict.fromkeys(["resourceClaimStatuses", "webhooks", "matchConditions", "variables"], "name"),
    **dict.fromkeys(["hostAliases", "podIPs", "hostIPs"], "ip"),
    "conditions": "type",
    "ownerReferences": "uid",
    "topologySpreadConstraints": "topologyKey",
    "volumeDevices": "devicePath",
    "volumeMounts": "mountPath",
}
_AT_ONE_PLACE: dict[Path, str | None] = {
    ("spec", "ports"): "port",
    ("status", "addresses"): "type",
    ("imagePullSecrets",): None,
}
_MERGED_VALUES = (("metadata", "finalizers"), ("spec", "podCIDRs"))
_SERVERS_METADATA = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid")


def is_resource(record: Any) -> bool:
    return isinstance(record, dict) and {"apiVersion", "kind", "metadata"} <= record.keys()


def merge_key(path: Path) -> str | None:
    """The member by which a strategic merge patch merges this list of objects. None where it replaces the list."""
    if path in _AT_ONE_PLACE:
        return _AT_ONE_PLACE[path]
    if path[-1:] == ("ports",):
        return "containerPort" if len(path) > 2 and str(path[-3]).lower().endswith("containers") else None
    return _MERGE_KEYS.get(str(path[-1])) if path else None


def merges_values(path: Path) -> bool:
    return path[-2:] in _MERGED_VALUES


def is_ignored(path: Path, url_path: str) -> bool:
    """A write to a resource leaves its status alone, and a write to its `/status` leaves its spec alone."""
    return path == (("spec",) if url_path.endswith("/status") else ("status",))


def is_kept(path: Path) -> bool:
    """Whether the server keeps the field where a `PUT` leaves it out."""
    is_servers = len(path) == 2 and path[0] == "metadata" and path[1] in _SERVERS_METADATA
    return is_servers or path in (("apiVersion",), ("kind",))
