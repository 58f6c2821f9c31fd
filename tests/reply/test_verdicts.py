"""A status of 2xx doesn't prove that a call worked. The bodies are modelled on those of public APIs."""

import json
import pickle
import time
from datetime import UTC, datetime
from email.utils import formatdate

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apim_tools import Route, Router
from apim_tools.base.sync_async import BLOCKING, run_now
from apim_tools.call.router import sender_of
from tests.making import catalog_of

SIGN_IN = "<!DOCTYPE html><html><title>Welcome</title><form><input type='password'></form></html>"
SOAP = '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Header/><s:Body>{}</s:Body></s:Envelope>'


def function(method="get", path="/things", gives=()):
    responses = {"200": {"description": "ok", "content": {name: {} for name in gives}}}
    return catalog_of({path: {method: {"operationId": "act", "responses": responses}}})["act"]


READ = function()
WRITE = function("post")


def outcome(tool, answer, status=200, headers=None):
    if isinstance(answer, str):
        response = httpx.Response(status, text=answer, headers=headers or {"Content-Type": "text/xml"})
    else:
        response = httpx.Response(status, json=answer, headers=headers)
    router = Router(default=Route(retries=0), transport=httpx.MockTransport(lambda _: response))
    return run_now(sender_of(router).call(tool, {}, None, BLOCKING))


REFUSALS = [
    {"ok": False, "error": "missing_scope", "needed": "chat:write", "provided": "identify"},
    {"ok": False, "error_code": 429, "description": "Wait", "parameters": {"retry_after": 5}},
    {"ok": 0, "errmsg": "no such command", "code": 59},
    {"ok": False},
    {"error": "No such entry", "key": "colour"},
    {"success": False, "message": "No such entry", "key": "colour"},
    {"status": "error", "key": "errors.denied", "message": "No"},
    {"code": 404, "key": "NOT_FOUND", "message": "No such entry"},
    {"success": False, "errors": [{"code": 7003}], "messages": [], "result": None},
    {"success": False, "error": {"code": 101, "type": "invalid_access_key"}},
    {"success": "false", "message": "No such room"},
    {"Success": False, "ErrorCode": "401", "Message": "No"},
    {"isSuccess": False, "message": "No", "data": None},
    {"success": False, "error-codes": ["timeout-or-duplicate"]},
    {"status": False, "message": "Invalid API key"},
    {"status": "error", "message": "No such room"},
    {"status": "error", "errorType": "bad_data", "error": "parse error"},
    {"status": "fail", "message": "private range", "query": "10.0.0.1"},
    {"status": "REQUEST_DENIED", "error_message": "Bad key", "results": []},
    {"status": "OVER_QUERY_LIMIT", "results": []},
    {"status": "0", "message": "NOTOK", "result": "Invalid API Key"},
    {"status": 403, "title": "Forbidden", "type": "about:blank"},
    {"statusCode": 500, "body": None},
    {"stat": "fail", "code": 100, "message": "Bad key"},
    {"result": "error", "msg": "No such stream", "code": "BAD_REQUEST"},
    {"Response": "False", "Error": "Movie not found!"},
    {"errcode": 40013, "errmsg": "invalid appid"},
    {"code": 99991663, "msg": "token invalid", "data": {}},
    {"code": "50011", "msg": "Too often", "data": []},
    {"code": -1121, "msg": "Invalid symbol."},
    {"code": 404, "message": "The room was not created"},
    {"retCode": 10001, "retMsg": "params error", "result": {}, "time": 1},
    {"error": 6, "message": "No such artist"},
    {"error": True, "reason": "Latitude is out of range"},
    {"error": ["EGeneral:Invalid arguments"]},
    {"error": "bad_verification_code", "error_description": "Expired", "error_uri": "https://docs.invalid"},
    {"error": {"code": "badtoken", "info": "Bad token"}, "servedby": "mw1"},
    {"error": {"error_code": 5, "error_msg": "No"}},
    {"errorMessage": "Task timed out", "errorType": "Timeout"},
    {"errorMessages": ["No such issue"], "errors": {}},
    {"Error Message": "Invalid API call."},
    {"errors": {"name": ["is taken"]}},
    {"errors": [{"message": "No such field"}], "data": None},
    {"errors": [{"message": "No access"}], "data": {"room": None}, "extensions": {"cost": 1}},
    {"jsonrpc": "2.0", "id": 1, "error": {"code": -32601, "message": "No such method"}},
    {"id": 1, "result": None, "error": {"code": -5, "message": "No such key"}},
    {"Response": {"Error": {"Code": "AuthFailure"}, "RequestId": "a"}},
    {"error_response": {"code": 15, "msg": "Remote error"}},
    {"meta": {"code": 400, "error_type": "OAuthException"}, "response": {}},
    {"status": {"error_code": 1002, "error_message": "Key missing"}},
    {"ocs": {"meta": {"status": "failure", "statuscode": 997, "message": "No"}, "data": []}},
    {"Fault": {"Error": [{"Message": "Stale"}], "type": "ValidationFault"}, "time": "2024"},
    {"__type": "com.example#ThrottlingException", "message": "Slow down"},
    {"object": "error", "code": "validation_error", "message": "No"},
    {"message": "Unauthorized"},
    {"code": 500, "data": None},
    {"hasErrors": True, "messages": ["No"]},
    {"messages": {"resultCode": "Error", "message": [{"code": "E1"}]}},
    {"success": False, "message": "No", "data": {"field": "name"}},
    {"name": "ValidationError", "message": "No"},
    {"errors": ["No"], "meta": {"page": 1}, "data": []},
    [{"jsonrpc": "2.0", "id": 1, "error": {"code": -1}}],
    [{"error": {"type": 1, "description": "unauthorized user"}}],
    SOAP.format("<s:Fault><faultcode>s:Client</faultcode><faultstring>No</faultstring></s:Fault>"),
    "<Error><Code>InternalError</Code><Message>Try again</Message></Error>",
    "<methodResponse><fault><value><struct><member><name>faultCode</name></member></struct></value></fault></methodResponse>",
    '<rsp stat="fail"><err code="100" msg="Bad key"/></rsp>',
    "<AddItemResponse><Ack>Failure</Ack><Errors><ShortMessage>No</ShortMessage></Errors></AddItemResponse>",
    '<ApiResponse Status="ERROR"><Errors><Error Number="1">Bad key</Error></Errors></ApiResponse>',
]


@pytest.mark.parametrize("tool", [READ, WRITE], ids=["read", "write"])
@pytest.mark.parametrize("answer", REFUSALS, ids=str)
def test_a_refusal_is_a_failure_that_shows_the_server_s_words(tool, answer):
    refused = outcome(tool, answer)
    assert (refused.error, refused.may_be_applied, refused.items) == ("http", False, None)
    assert refused.text.startswith("HTTP 200, but the server refused the call: ") and refused.data == answer


@pytest.mark.parametrize(
    "answer",
    [
        {"status": "failed", "reason": "Card declined"},
        {"status": "fail", "data": {"title": "is required"}},
        {"id": "7", "success": False, "errors": ["Locked"]},
        {"result": False},
        {"result": {"success": False, "message": "Locked"}},
        {"data": {"roomCreate": {"room": None, "userErrors": [{"message": "Taken"}]}}},
        {"data": [{"code": "INVALID_DATA", "status": "error", "message": "No"}]},
        [{"success": False, "errors": [{"message": "No"}]}] * 2,
        [{"errorCode": "NOT_FOUND", "message": "No"}],
    ],
    ids=str,
)
def test_a_write_is_refused_in_further_ways(answer):
    assert outcome(WRITE, answer).error == "http"


@pytest.mark.parametrize("tool", [READ, WRITE], ids=["read", "write"])
@pytest.mark.parametrize(
    "answer",
    [
        {"id": 7, "status": "failed", "error": "Out of memory"},
        {"key": "nightly", "status": "failed", "error": "Out of memory"},
        {"key": "nightly", "error": "Out of memory", "attempts": 3},
        {"key": "gate", "status": "ERROR"},
        {"key": "errors.denied", "text": "Access denied"},
        {"uid": 4, "status": "failed", "error": {"code": "index_not_found"}, "type": "indexDeletion"},
        {"sid": "SM1", "status": "undelivered", "error_code": 30003, "error_message": "Unreachable"},
        {"name": "operations/7", "done": True, "error": {"code": 3, "message": "Bad"}},
        {"id": 7, "success": False, "status_code": 500, "url": "https://hooks.invalid"},
        {"job_id": "a", "status": "error", "message": "Disk full"},
        {"id": "ch_1", "object": "charge", "status": "failed", "failure_code": "card_declined"},
        {"data": {"id": 7, "status": "failed", "error": "Out of memory"}},
        {"ok": True, "job": {"status": "error"}, "warning": "missing_charset"},
        {"kind": "Pod", "metadata": {"name": "a"}, "status": {"phase": "Failed", "message": "Evicted"}},
        {"valid": False, "errors": ["Line 3 is empty"]},
        {"success": True, "errors": [], "error": None},
        {"error": False, "message": "Hello"},
        {"error": "none"},
        {"errcode": 0, "errmsg": "ok"},
        {"error": {"code": "ok", "message": "", "log_id": "1"}, "data": {}},
        {"error": [], "result": {"unixtime": 1}},
        {"code": 1, "msg": "操作成功"},
        {"code": 1000, "message": "The room was created"},
        {"code": 200, "type": "unknown", "message": "7"},
        {"code": "US", "message": "Hello"},
        {"code": 404, "city": "Atlanta"},
        {"status": "ZERO_RESULTS", "results": []},
        {"status": "0", "message": "No transactions found", "result": []},
        {"status": 1, "message": "Thanks"},
        {"message": "Thanks"},
        {"errors": 0, "warnings": 2},
        {"jsonrpc": "2.0", "id": 1, "result": "0x1"},
        [{"id": 1, "success": False, "error": "Timeout", "attempt": 2}],
        [{"level": "error", "error": "Timeout", "host": "a"}],
        SOAP.format("<GetJobResponse><Job><Id>7</Id><Status>Failed</Status></Job></GetJobResponse>"),
        '<ApiResponse Status="OK"><Errors/></ApiResponse>',
        "<broken",
    ],
    ids=str,
)
def test_a_record_about_a_failure_or_an_envelope_without_one_is_a_success(tool, answer):
    worked = outcome(tool, answer)
    assert worked.ok and not worked.partly_failed


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("/things", {"ok": False, "checks": {"disk": "full"}}),
        ("/operations/7", {"status": "Failed", "error": {"code": "Conflict"}}),
        ("/things", {"state": "error", "error": "Disk full", "progress": 40}),
        ("/things", {"result": False}),
        ("/things", {"data": {"rooms": [1]}, "errors": [{"message": "One is hidden"}]}),
        ("/jobs/latest", {"status": "error", "message": "Disk full"}),
        ("/health", {"ok": False}),
        ("/errors", {"errors": [{"message": "Disk full"}]}),
    ],
    ids=str,
)
def test_what_is_read_may_be_a_failure(path, answer):
    assert outcome(function(path=path), answer).ok


def test_a_stored_file_may_hold_anything():
    assert outcome(READ, {"error": "Saved"}, headers={"Content-Disposition": 'attachment; filename="a.json"'}).ok


@pytest.mark.parametrize(
    "answer",
    [
        {"took": 3, "errors": True, "items": [{"index": {"status": 201}}, {"index": {"status": 400}}]},
        {"created": 8, "errors": [{"row": 3}]},
        {"imported": 8, "failed": 2},
        {"data": {"a": {"id": 1}, "b": None}, "errors": [{"path": ["b"]}]},
        {"Successful": [{"Id": "1"}], "Failed": [{"Id": "2"}]},
        {"UnprocessedItems": {"rooms": [{"PutRequest": 1}]}},
        [{"id": "1", "success": True}, {"success": False, "errors": ["No"]}],
    ],
    ids=str,
)
def test_a_write_that_worked_in_part_says_so(answer):
    partial = outcome(WRITE, answer)
    assert partial.ok and partial.partly_failed and "only a part" in partial.text and json.loads(partial.text)


@pytest.mark.parametrize(
    "answer",
    [{"success": False, "created": 8, "errors": ["Row 3"]}, {"ok": False, "results": [{"ok": True}, {"ok": False}]}],
)
def test_a_failure_beside_work_that_was_done_does_not_read_as_nothing_written(answer):
    failed = outcome(WRITE, answer)
    assert not failed.ok and failed.may_be_applied and "check before repeating" in failed.text


@pytest.mark.parametrize(
    ("method", "gives", "page", "is_ok"),
    [
        ("get", ["application/json"], SIGN_IN, False),
        ("get", ["application/json"], "<html><h1>Down for maintenance</h1></html>", False),
        ("get", ["text/csv"], SIGN_IN, False),
        ("post", [], SIGN_IN, False),
        ("get", [], SIGN_IN, True),
        ("get", ["application/json", "text/html"], SIGN_IN, True),
        ("post", ["application/json"], "<p>Rendered</p>", True),
    ],
)
@pytest.mark.parametrize("copied", [False, True])
def test_a_web_page_is_a_failure_where_the_description_rules_it_out(method, gives, page, is_ok, copied):
    tool = function(method, gives=gives)
    tool = pickle.loads(pickle.dumps(tool)) if copied else tool
    assert outcome(tool, page, headers={"Content-Type": "text/html"}).ok is is_ok


@pytest.mark.parametrize("answer", [{}, {"url": "/jobs/77"}, [], None, "<job/>"])
def test_a_202_says_that_the_work_is_not_done_and_where_the_job_is(answer):
    accepted = outcome(WRITE, answer, 202, {"Location": "/jobs/77"})
    assert accepted.ok and "not done yet" in accepted.text and accepted.notes["location"] == "/jobs/77"
    assert "not done yet" in outcome(WRITE, answer, 202).text


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [
        (429, lambda at: {"Retry-After": at}, 600),
        (429, lambda at: {"X-RateLimit-Reset": at}, 600),
        (429, lambda at: {"X-Rate-Limit-Reset": at * 1000}, 600),
        (403, lambda at: {"X-RateLimit-Reset": at, "X-RateLimit-Remaining": 0}, 600),
        (429, lambda at: {"X-RateLimit-Reset": datetime.fromtimestamp(at, UTC).isoformat()}, 600),
        (429, lambda at: {"X-RateLimit-Reset": at - 5000, "Date": formatdate(at - 5600, usegmt=True)}, 600),
        (429, lambda _: {"RateLimit-Reset": 600}, 600),
        (429, lambda _: {"RateLimit": '"day";r=9;t=9000, "hour";r=0;t=600'}, 600),
        (429, lambda _: {"x-ratelimit-reset-tokens": "9m60s", "x-ratelimit-reset-requests": "20ms"}, 600),
        (429, lambda _: {"x-ms-retry-after-ms": 600_000}, 600),
        (429, lambda at: {"Retry-After": 5, "X-RateLimit-Reset": at}, 5),
        (429, lambda at: {"X-RateLimit-Reset": at - 9000}, 0),
        (429, lambda at: {"X-RateLimit-Reset": at, "X-RateLimit-Remaining": 40}, None),
        (404, lambda at: {"X-RateLimit-Reset": at}, None),
        (429, lambda _: {"X-RateLimit-Reset": "soon"}, None),
    ],
)
def test_the_time_at_which_a_spent_limit_lifts_is_a_wait(status, headers, wait):
    given = {name: str(value) for name, value in headers(int(time.time()) + 600).items()}
    assert outcome(READ, {}, status, given).retry_after == pytest.approx(wait, abs=30 if wait == 600 else 0)


NAMES = st.sampled_from(["ok", "error", "errors", "code", "status", "data", "result", "id", "message", "response"])
ODD = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1, 9) | st.text("eror²4 ", max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.sampled_from([READ, WRITE]), st.dictionaries(NAMES, ODD))
def test_any_body_gets_a_verdict(tool, answer):
    assert outcome(tool, answer).error in (None, "http")


def test_a_lone_notice_whose_key_names_a_fault_is_a_refusal():
    assert (
        outcome(READ, [{"message": [{"id": "120", "key": "Invalid value", "value": "No such code"}]}]).error == "http"
    )
    assert outcome(READ, [{"message": [{"id": "1", "key": "greeting", "value": "Hello"}]}]).ok
