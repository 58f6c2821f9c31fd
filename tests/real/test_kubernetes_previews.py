"""Previews on a real kube-apiserver. Each case gets a namespace of its own."""

import secrets
from dataclasses import replace

import httpx
import pytest

from apim_tools import Ask, Bearer, FunctionGenerator, Router, Toolset
from apim_tools.toolset.preview.kubernetes import merge_key, merges_values
from tests.real.kubernetes import kubernetes  # noqa: F401
from tests.real.previews import Case, assert_conflict_is_caught, assert_sent_despite_unrelated_change

STRATEGIC = "application/strategic-merge-patch+json"
KINDS = {
    "default": None,
    "merge": "application/merge-patch+json",
    "steps": "application/json-patch+json",
    "apply": "application/apply-patch+yaml",
}
MAP = "/api/v1/namespaces/{}/configmaps/web"
SERVICE = "/api/v1/namespaces/{}/services/web"
APP = "/apis/apps/v1/namespaces/{}/deployments/web"
PATCH_MAP = "patchCoreV1NamespacedConfigMap"
PATCH_APP = "patchAppsV1NamespacedDeployment"

NAMED = {"name": "web", "labels": {"app": "web", "app.kubernetes.io/part-of": "shop"}}
WEB = {"name": "web", "image": "nginx:1", "env": [{"name": "MODE", "value": "a"}], "ports": [{"containerPort": 80}]}
LOG = {"name": "log", "image": "fluent:1"}
PORTS = [{"name": "http", "port": 80}, {"name": "https", "port": 443}]


def pod(*containers, **more):
    return {"template": {"spec": {"containers": list(containers), **more}}}


def spec(replicas, *containers):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": list(containers)}}
    return {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template}


def step(op, path, **more):
    return {"op": op, "path": path, **more}


RECORDS = {
    MAP: {"metadata": NAMED, "data": {"color": "red", "size": "9"}},
    SERVICE: {"metadata": NAMED, "spec": {"ports": PORTS}},
    APP: {"metadata": NAMED, "spec": spec(2, WEB, LOG)},
}
ANNOTATE = {"metadata": {"annotations": {"seen": "yes"}}}
NOTE_MAP = ("PATCH", MAP, ANNOTATE)
ROLL_OUT = ("PATCH", APP + "/status", {"status": {"replicas": 2, "readyReplicas": 1}})
PAINT = ("PATCH", MAP, {"data": {"color": "green"}})
SCALE = ("PATCH", APP, {"spec": {"replicas": 9}})
UPGRADE_WEB = ("PATCH", APP, {"spec": pod({"name": "web", "image": "nginx:9"})})
UPGRADE_LOG = ("PATCH", APP, {"spec": pod({"name": "log", "image": "fluent:9"})})
ADD_SIDECAR = ("PATCH", APP, {"spec": pod({"name": "proxy", "image": "nginx:1"})})
CONTAINERS = "spec.template.spec.containers"
NEW_IMAGE = f'{CONTAINERS}[name=web].image: "nginx:1" → "nginx:2"'

CASES = {
    "put a map": Case(
        "replaceCoreV1NamespacedConfigMap",
        {"metadata": NAMED, "data": {"color": "blue"}},
        ['data.color: "red" → "blue"', 'data.size: "9" → left out'],
        ("PATCH", MAP, {"data": {"color": "blue"}}),
        NOTE_MAP,
        hides=["uid", "resourceVersion", "managedFields", "metadata.namespace", "kind"],
    ),
    "put a deployment": Case(
        "replaceAppsV1NamespacedDeployment",
        {"metadata": NAMED, "spec": spec(3, WEB)},
        ["spec.replicas: 2 → 3", f"{CONTAINERS}[name=log]: {{", "→ removed"],
        ROLL_OUT,
        ADD_SIDECAR,
        hides=["status", "generation"],
    ),
    "put a scale": Case(
        "replaceAppsV1NamespacedDeploymentScale",
        {"metadata": {"name": "web"}, "spec": {"replicas": 5}},
        ["spec.replicas: 2 → 5"],
        UPGRADE_WEB,
        SCALE,
        hides=["left out"],
    ),
    "strategic value": Case(PATCH_MAP, {"data": {"color": "blue"}}, ['data.color: "red" → "blue"'], NOTE_MAP, PAINT),
    "strategic new key": Case(
        PATCH_MAP,
        {"data": {"shape": "round"}},
        ['data.shape: (not in the reply) → "round"'],
        PAINT,
        ("PATCH", MAP, {"data": {"shape": "flat"}}),
    ),
    "strategic null": Case(
        PATCH_MAP, {"set_null": ["body.data.color"], "body": {}}, ['data.color: "red" → removed'], NOTE_MAP, PAINT
    ),
    "strategic dotted label": Case(
        PATCH_APP,
        {"metadata": {"labels": {"app.kubernetes.io/part-of": "mall"}}},
        ['metadata.labels["app.kubernetes.io/part-of"]: "shop" → "mall"'],
        SCALE,
    ),
    "strategic image": Case(
        PATCH_APP,
        {"spec": pod({"name": "web", "image": "nginx:2"})},
        [NEW_IMAGE],
        ADD_SIDECAR,
        UPGRADE_WEB,
        hides=["log", "removed"],
    ),
    "strategic env": Case(
        PATCH_APP,
        {"spec": pod({"name": "log", "env": [{"name": "LEVEL", "value": "debug"}]})},
        ["[name=log].env[name=LEVEL]: (not in the reply) →"],
        ("PATCH", APP, {"spec": pod({"name": "log", "env": [{"name": "OTHER", "value": "1"}]})}),
        ("PATCH", APP, {"spec": pod({"name": "log", "env": [{"name": "LEVEL", "value": "info"}]})}),
    ),
    "strategic port": Case(
        "patchCoreV1NamespacedService",
        {"spec": {"ports": [{"port": 80, "targetPort": 8080}]}},
        ["spec.ports[port=80].targetPort: 80 → 8080"],
        ("PATCH", SERVICE, ANNOTATE),
        ("PATCH", SERVICE, {"spec": {"ports": [{"port": 80, "targetPort": 81}]}}),
        hides=["443"],
    ),
    "strategic directive": Case(
        PATCH_APP,
        {"spec": pod({"name": "log", "$patch": "delete"})},
        [f"{CONTAINERS}[name=log]: {{", "→ removed"],
        UPGRADE_WEB,
        UPGRADE_LOG,
        hides=["$patch", "name=web"],
    ),
    "strategic finalizer": Case(
        PATCH_MAP,
        {"metadata": {"finalizers": ["shop.test/keep"]}},
        ['metadata.finalizers: (new item) → "shop.test/keep"'],
        ("PATCH", MAP, {"metadata": {"finalizers": ["shop.test/other"]}}),
    ),
    "strategic status": Case(
        PATCH_APP + "Status", {"status": {"replicas": 1}}, ["status.replicas: (not in the reply) → 1"], SCALE, ROLL_OUT
    ),
    "merge replicas": Case(PATCH_APP, {"spec": {"replicas": 0}}, ["spec.replicas: 2 → 0"], ROLL_OUT, SCALE, "merge"),
    "merge replaces a list": Case(
        PATCH_APP,
        {"spec": pod({"name": "web", "image": "nginx:2"})},
        [NEW_IMAGE, "[name=log]: {", '[name=web].env: [{"name":"MODE","value":"a"}] → removed'],
        SCALE,
        UPGRADE_LOG,
        "merge",
    ),
    "steps by index": Case(
        PATCH_APP,
        {"body": [step("replace", "/spec/template/spec/containers/0/image", value="nginx:2")]},
        [f'{CONTAINERS}[0].image: "nginx:1" → "nginx:2"'],
        UPGRADE_LOG,
        ADD_SIDECAR,
        "steps",
    ),
    "steps that move": Case(
        PATCH_MAP,
        {"body": [step("move", "/data/hue", **{"from": "/data/color"}), step("remove", "/data/size")]},
        ['data.color: "red" → removed', 'data.hue: (not in the reply) → "red"', 'data.size: "9" → removed'],
        NOTE_MAP,
        PAINT,
        "steps",
    ),
    "steps that append": Case(
        PATCH_APP,
        {"body": [step("add", "/spec/template/spec/containers/-", value={"name": "cache", "image": "redis:7"})]},
        [f"{CONTAINERS}: (new item) → "],
        ADD_SIDECAR,
        toolset="steps",
    ),
    "apply": Case(
        PATCH_MAP,
        {
            "fieldManager": "agent",
            "force": True,
            "body": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}, "data": {"color": "blue"}},
        },
        ['data.color: "red" → "blue"', "field manager"],
        NOTE_MAP,
        PAINT,
        "apply",
        hides=["size"],
    ),
    "delete a map": Case("deleteCoreV1NamespacedConfigMap", {}, ['metadata.name = "web"'], PAINT, ("RENEW", MAP)),
    "delete a deployment": Case("deleteAppsV1NamespacedDeployment", {}, ["metadata.uid"], ROLL_OUT, ("DELETE", APP)),
    "delete a collection": Case(
        "deleteCoreV1CollectionNamespacedConfigMap",
        {"labelSelector": "app=web"},
        ['It lists 1 item: ["web"]'],
        PAINT,
        ("POST", MAP.removesuffix("/web"), {"metadata": {**NAMED, "name": "other"}}),
    ),
}


@pytest.fixture(scope="module")
def client(kubernetes):  # noqa: F811
    headers = {"Authorization": f"Bearer {kubernetes.token}"}
    with httpx.Client(base_url=kubernetes.url, headers=headers, verify=kubernetes.tls(), trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def descriptions(client):
    return [client.get(f"/openapi/v3/{group}").json() for group in ("api/v1", "apis/apps/v1")]


@pytest.fixture(scope="module")
def toolsets(kubernetes, descriptions):  # noqa: F811
    core, apps = descriptions
    paths = core["paths"] | apps["paths"]
    wanted = {path: item for path, item in paths.items() if "{namespace}" in path and "/proxy" not in path}
    schemas = core["components"]["schemas"] | apps["components"]["schemas"]
    description = {**core, "paths": wanted, "components": {**core["components"], "schemas": schemas}}
    with Router(default=Bearer(kubernetes.token), transport=httpx.HTTPTransport(verify=kubernetes.tls())) as router:
        yield {
            kind: Toolset(
                FunctionGenerator(description, base_url=kubernetes.url, preferred_content_type=media_type),
                router=router,
                rules=[Ask(writes=True)],
            )
            for kind, media_type in KINDS.items()
        }


@pytest.fixture
def run(client, toolsets):
    namespace = f"n{secrets.token_hex(4)}"

    def send(method, path, body=None):
        if method == "RENEW":
            send("DELETE", path)
            return send("POST", path.removesuffix("/web"), RECORDS[path])
        headers = {"Content-Type": STRATEGIC} if method == "PATCH" else {}
        return client.request(method, path.format(namespace), json=body, headers=headers).raise_for_status()

    def run(check, case):
        address = {"namespace": namespace} if "Collection" in case.tool else {"namespace": namespace, "name": "web"}
        is_bare_patch = case.tool.startswith("patch") and "body" not in case.arguments
        arguments = {"body": case.arguments} if is_bare_patch else case.arguments
        check(toolsets[case.toolset], replace(case, arguments=address | arguments), send)

    send("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
    for path, record in RECORDS.items():
        send("POST", path.removesuffix("/web"), record)
    return run


@pytest.mark.parametrize("name", CASES)
def test_an_honest_write_is_shown_and_sent(run, name):
    run(assert_sent_despite_unrelated_change, CASES[name])


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.conflict])
def test_a_conflict_is_caught(run, name):
    run(assert_conflict_is_caught, CASES[name])


def test_lists_are_merged_as_the_server_describes(descriptions):
    schemas = {name: one for each in descriptions for name, one in each["components"]["schemas"].items()}

    def lists_in(schema, path):
        reference = schema.get("allOf", [schema])[0].get("$ref", "")
        for name, member in schemas.get(reference.rpartition("/")[2], schema).get("properties", {}).items():
            merges = "merge" in member.get("x-kubernetes-patch-strategy", "")
            key = member.get("x-kubernetes-patch-merge-key") if merges else None
            if member.get("type") != "array":
                yield from lists_in(member, (*path, name))
                continue
            yield (*path, name), key, merges and not key
            if key:
                yield from lists_in(member["items"], (*path, name, 0))

    resources = [one for one in schemas.values() if "x-kubernetes-group-version-kind" in one]
    described = {found for one in resources for found in lists_in(one, ())}
    assert len(described) > 100
    assert {(path, merge_key(path), merges_values(path)) for path, _, _ in described} == described
