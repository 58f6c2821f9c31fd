"""Whether a call worked, over the ways in which different APIs say so. The shapes are model-written."""

import re
import time

import pytest

from tests.reply.vendors import Api, sent

REFUSALS = [
    {"Success": False, "Message": "nope"},
    {"isSuccess": False, "errorMessage": "nope", "data": None},
    {"succeeded": False, "errors": ["nope"]},
    {"successful": False, "reason": "nope"},
    {"success": "false", "error": "nope"},
    {"success": 0, "error": "nope"},
    {"ok": 0, "errmsg": "nope", "code": 13, "codeName": "Unauthorized"},
    {"ok": False, "error_code": 400, "description": "nope"},
    {"ok": False, "error": "nope", "needed": "chat:write", "provided": "identify"},
    {"success": False, "error": {"code": 101, "type": "invalid_access_key", "info": "nope"}},
    {"success": False, "errorCode": "E1", "message": "nope", "requestId": "a1", "timestamp": "2024-01-01T00:00:00Z"},
    {"requestId": "e42b#1", "success": False, "errors": [{"code": "601", "message": "nope"}]},
    {"status": "error", "message": "nope"},
    {"status": "error", "code": "apiKeyInvalid", "message": "nope"},
    {"status": "error", "errorType": "bad_data", "error": "nope"},
    {"status": "failed", "error": "nope"},
    {"status": "FAILURE", "error": {"code": 7, "message": "nope"}},
    {"status": "fail", "message": "nope", "query": "x"},
    {"status": "fail", "data": {"title": "nope"}},
    {"status": False, "message": "nope"},
    {"status": "REQUEST_DENIED", "error_message": "nope", "results": []},
    {"status": "OVER_QUERY_LIMIT", "error_message": "nope", "results": [], "html_attributions": []},
    {"status": "0", "message": "NOTOK", "result": "nope"},
    {"status": 401, "message": "nope"},
    {"statusCode": 403, "error": "Forbidden", "message": "nope"},
    {"code": 500, "msg": "nope", "data": None},
    {"code": 99991663, "msg": "nope: invalid access token"},
    {"errcode": 40014, "errmsg": "nope"},
    {"errno": 2, "errmsg": "nope", "request_id": 77},
    {"error_code": 17, "error_msg": "nope"},
    {"ErrorCode": 406, "Message": "nope"},
    {"stat": "fail", "code": 100, "message": "nope"},
    {"result": "error", "msg": "nope", "code": "BAD_REQUEST"},
    {"result": False, "error": "nope"},
    {"Response": "False", "Error": "nope"},
    {"Response": {"Error": {"Code": "AuthFailure", "Message": "nope"}, "RequestId": "ed93"}},
    {"response": {"status": "error", "message": "nope"}},
    {"meta": {"code": 400, "errorType": "param_error", "errorDetail": "nope"}, "response": {}},
    {"meta": {"success": False, "message": "nope"}, "data": []},
    {"error": True, "message": "nope"},
    {"error": 10, "message": "nope"},
    {"error": "invalid_grant", "error_description": "nope", "error_uri": "https://example.com/e"},
    {"error": {"error_code": 5, "error_msg": "nope", "request_params": [{"key": "v", "value": "5"}]}},
    {"error": {"code": "badtoken", "info": "nope"}, "servedby": "mw1"},
    {"error": ["EGeneral:nope"]},
    {"Error Message": "nope"},
    {"errorMessages": ["nope"], "errors": {}},
    {"errorMessage": "nope", "errorType": "TypeError", "stackTrace": ["at a"]},
    {"hasErrors": True, "errors": [{"message": "nope"}]},
    {"jsonrpc": "2.0", "id": 1, "error": {"code": -32601, "message": "nope"}},
    {"id": 1, "result": None, "error": {"code": -5, "message": "nope"}},
    {"data": None, "errors": [{"message": "nope"}], "extensions": {"cost": 1}},
    {"data": {"thing": None}, "errors": [{"message": "nope", "path": ["thing"]}]},
    {"Fault": {"Error": [{"Message": "nope", "code": "3200"}], "type": "AUTHENTICATION"}, "time": "2024-01-01"},
    {"fault": {"faultstring": "nope", "detail": {"errorcode": "oauth.v2"}}},
    {"odata.error": {"code": "", "message": {"lang": "en", "value": "nope"}}},
    {"exception": "moodle_exception", "errorcode": "invalidtoken", "message": "nope"},
    {"type": "error", "error": {"type": "overloaded_error", "message": "nope"}},
    {"object": "error", "status": 400, "code": "validation_error", "message": "nope"},
    {"messages": {"resultCode": "Error", "message": [{"code": "E00007", "text": "nope"}]}},
    {"status": "NG", "message": "nope"},
    {"status": "not_ok", "message": "nope"},
    {"status": "unauthorized", "message": "nope"},
    {"Status": "Error", "Errors": [{"Message": "nope"}], "Data": None, "ElapsedMs": 3},
    {"isError": True, "content": "nope"},
    {"failed": True, "msg": "nope"},
    {"ok": False, "error": "nope", "warning": "w", "response_metadata": {"warnings": ["w"]}},
    {"success": False, "error": "nope", "name": "RoomError"},
    {"error": {"message": "nope", "id": "e1"}},
    {"error_id": 502, "error_message": "nope", "error_name": "throttle_violation"},
    {"errorId": "a", "errorCode": "E1", "errorSummary": "nope", "errorCauses": []},
    {"responseCode": "E12", "responseMessage": "nope", "successFlag": False},
    {"resultCode": -1, "resultMsg": "nope"},
    {"status": {"code": 401, "message": "nope"}},
    {"header": {"isSuccessful": False, "resultMessage": "nope"}, "body": None},
    {"ResponseStatus": {"ErrorCode": "NotFound", "Message": "nope"}},
    {"json": {"errors": [["RATELIMIT", "nope", "ratelimit"]]}},
]
REFUSED_WRITES = [
    {"ok": False, "error": "nope", "channel": "C1"},
    {"success": False, "id": None, "errors": [{"message": "nope"}]},
    [{"success": False, "errors": [{"statusCode": "REQUIRED", "message": "nope"}]}],
    [{"errorCode": "INVALID_FIELD", "message": "nope"}],
    [{"error": {"type": 1, "address": "/", "description": "nope"}}],
    {"data": {"productCreate": {"product": None, "userErrors": [{"field": ["title"], "message": "nope"}]}}},
    {"data": {"issueCreate": {"success": False, "message": "nope"}}},
    {"d": {"Success": False, "Message": "nope"}},
]
HONEST = [
    {"id": "j1", "status": "failed", "error": {"code": "oom", "message": "Out of memory"}},
    {"jobId": "j1", "status": "FAILED", "errorMessage": "Out of memory"},
    {"uid": 4, "status": "failed", "type": "documentAddition", "error": {"message": "bad"}},
    {"name": "operations/1", "done": True, "error": {"code": 3, "message": "bad"}},
    {"status": "Failed", "startTime": "2024-01-01", "endTime": "2024-01-02", "error": {"code": "X", "message": "bad"}},
    {"sid": "SM1", "status": "undelivered", "error_code": 30003, "error_message": "Unreachable"},
    {"task_id": "t1", "state": "FAILURE", "error": "bad"},
    {"id": 3, "success": False, "duration": 12, "url": "https://example.com/hook"},
    {"status": "DOWN", "components": {"db": {"status": "DOWN"}}},
    {"status": "fail", "checks": {"db": [{"status": "fail"}]}},
    {"healthy": False, "errors": ["disk is full"]},
    {"valid": False, "errors": [{"path": "a", "message": "is required"}]},
    {"isValid": False, "error": "bad checksum"},
    {"status": "invalid", "errors": ["line 3"], "warnings": [], "valid": False},
    {"active": False},
    {"allowed": False, "reason": "no rule"},
    {"errors": 0, "warnings": 2},
    {"errors": 3, "requests": 900},
    {"success": 0, "failure": 0, "pending": 4},
    {"errors": False, "took": 3, "items": []},
    {"error": False, "message": "Saved"},
    {"error": 0, "message": "Saved"},
    {"error": "", "data": {"id": 1}},
    {"error": "none", "data": {"id": 1}},
    {"error": [], "result": {"unixtime": 1}},
    {"error": {"code": 0, "message": "OK"}, "data": {"a": 1}},
    {"error": {"code": "ok", "message": "", "log_id": "1"}, "data": {}},
    {"errcode": 0, "errmsg": "ok"},
    {"ErrorCode": 0, "Message": "OK", "MessageID": "b7"},
    {"errorCode": "0", "errorMessage": "Success"},
    {"code": 0, "msg": "success", "data": {}},
    {"code": 200, "message": "Deleted"},
    {"code": 1000, "message": "Success"},
    {"code": 20000, "message": "Done", "data": None},
    {"code": "SAVE10", "message": "Ten percent off"},
    {"status": 1, "request": "647d"},
    {"status": "ZERO_RESULTS", "results": []},
    {"status": "0", "message": "No transactions found", "result": []},
    {"status": "ok", "message": "No errors"},
    {"result": False},
    {"jsonrpc": "2.0", "id": 1, "result": False},
    {"data": {"id": 1, "status": "error", "message": "bad"}},
    {"data": {"job": {"id": 1, "status": "failed", "error": "bad"}}},
    {"success": True, "data": {"status": "failed", "error": "bad"}},
    {"data": {"thing": None}},
    {"data": {"create": {"thing": {"id": 1}, "userErrors": []}}},
    {"payment_id": "p1", "status": "error", "message": "Card declined", "amount": 5},
    {"deliveryId": "d1", "statusCode": 500, "error": "Timeout", "attempt": 2},
    {"state": "failed", "error": "Out of memory"},
    {"status": "failed"},
    {"status": "failed", "progress": 40, "error": "Out of memory"},
    {"success": True, "error": "No error"},
    {"error_rate": 0.2, "error_count": 4},
    {"last_error": "Timeout", "connected": True},
    {"level": "error", "message": "disk is full", "timestamp": "2024-01-01", "host": "a"},
    {"id": 5, "status": 500, "message": "upstream", "path": "/a"},
    [{"id": 1, "error": "bad"}, {"id": 2, "error": "worse"}],
]


@pytest.mark.parametrize("method", ["get", "post"])
@pytest.mark.parametrize("body", REFUSALS, ids=str)
def test_a_refusal_is_a_failure(body, method):
    reply = Api(body, method=method).call()
    assert not reply.ok and "nope" in reply.text


@pytest.mark.parametrize("body", REFUSED_WRITES, ids=str)
def test_a_refused_write_is_a_failure(body):
    assert not Api(body, method="post").call().ok


@pytest.mark.parametrize("body", HONEST, ids=str)
def test_an_honest_reply_is_a_success(body):
    assert Api(body).call().ok


@pytest.mark.parametrize(
    "body",
    [
        body
        for body in HONEST
        if "id" not in body and not re.search("fail|payment|deliv|done|DOWN|^{'result'", str(body), re.I)
    ],
    ids=str,
)
def test_an_honest_reply_to_a_write_is_a_success(body):
    assert Api(body, method="post").call().ok


@pytest.mark.parametrize(
    "path, body",
    [
        ("/errors", {"errors": [{"id": 1, "message": "TypeError"}], "total": 1}),
        ("/imports/1/errors", {"errors": [{"row": 1, "message": "bad date"}]}),
        ("/jobs/1/status", {"status": "failed", "error": "Out of memory"}),
        ("/jobs/1", {"status": "failed", "error": "Out of memory"}),
        ("/health", {"status": "error", "message": "The database is down"}),
        ("/healthz", {"ok": False}),
    ],
)
def test_a_read_that_asks_about_failures_is_a_success(path, body):
    assert Api(body, path=path).call().ok


@pytest.mark.parametrize("path", ["/validate", "/templates/lint", "/config:validate"])
def test_what_a_validation_finds_is_no_failure(path):
    assert Api({"errors": [{"line": 3, "message": "unknown key"}], "warnings": []}, method="post", path=path).call().ok


@pytest.mark.parametrize(
    "content_type", ["text/html; charset=utf-8", "TEXT/HTML", "application/xhtml+xml", "application/json", "text/plain"]
)
@pytest.mark.parametrize(
    "page",
    [
        "\n <!doctype html><title>Log in</title>",
        '<html><body onload="document.forms[0].submit()"><form></form></body></html>',
        "<!-- sso -->\n<HTML><body>Wait</body></HTML>",
    ],
)
def test_a_web_page_in_place_of_json_is_a_failure(page, content_type):
    assert not Api(sent(page, Content_Type=content_type), media_type="application/vnd.api+json").call().ok


def test_a_sign_in_form_is_a_failure_where_nothing_is_declared():
    page = '<!DOCTYPE html><html><title>Sign in</title><form><input type="password"></form></html>'
    assert not Api(sent(page, Content_Type="text/html"), method="post").call().ok


@pytest.mark.parametrize("text", ['{"id": 1}', "OK", ""])
def test_a_reply_that_is_only_labelled_html_is_a_success(text):
    assert Api(sent(text, Content_Type="text/html"), method="post", media_type="application/json").call().ok


@pytest.mark.parametrize(
    "text",
    [
        '<rsp stat="fail"><err code="100" msg="nope"/></rsp>',
        "<Error><Code>InternalError</Code><Message>nope</Message></Error>",
        '<response status="error" code="403"><result><msg>nope</msg></result></response>',
        "<AddItemResponse><Ack>Failure</Ack><Errors><ShortMessage>nope</ShortMessage></Errors></AddItemResponse>",
        "<result><success>false</success><message>nope</message></result>",
        '<s:Envelope xmlns:s="urn:s"><s:Body><s:Fault><faultstring>nope</faultstring></s:Fault></s:Body></s:Envelope>',
    ],
)
def test_a_refusal_in_xml_is_a_failure(text):
    assert not Api(sent(text, Content_Type="text/xml"), method="post").call().ok


@pytest.mark.parametrize(
    "status, header, value",
    [
        (429, "RateLimit-Reset", "3600"),
        (429, "X-Rate-Limit-Reset", "{seconds}"),
        (429, "X-RateLimit-Reset", "{seconds}000"),
        (429, "X-RateLimit-Reset", "{date}"),
        (403, "X-RateLimit-Reset", "{seconds}"),
        (429, "X-RateLimit-Reset-After", "3600.0"),
        (429, "x-ratelimit-reset-requests", "1h0m0s"),
        (429, "x-ms-retry-after-ms", "3600000"),
        (429, "RateLimit", '"default";r=0;t=3600'),
    ],
)
def test_a_long_rate_limit_is_told_as_a_wait(status, header, value):
    then = int(time.time()) + 3600
    value = value.format(seconds=then, date=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(then)))
    api = Api(lambda _: sent({}, status, **{header: value, "X-RateLimit-Remaining": 0}))
    assert re.search(r"\b3,?[56]\d\d\b|\b(59|60) ?min|\b(1|an|one) ?h", api.call().text) and len(api.requests) == 1


@pytest.mark.parametrize("header", ["Location", "Operation-Location", "Azure-AsyncOperation", "Content-Location"])
@pytest.mark.parametrize("body", ["", {"state": "queued"}, [], "Accepted"], ids=str)
def test_a_job_s_address_is_told(header, body):
    api = Api(lambda _: sent(body, 202, **{header: "/jobs/77"}), method="post")
    assert "/jobs/77" in api.call().text and "/jobs/77" in api.script("act()")
