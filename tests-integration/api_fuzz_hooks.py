"""Hooks for Schemathesis. Left alone, it would name only runs that do not exist."""

import itertools
import json
import os

import httpx
import schemathesis

_SERVER = httpx.Client(base_url=os.environ["FUZZED_URL"], trust_env=False)
_PROMPTS = itertools.cycle(["refund", None, "hello", "break", "refund"])


@schemathesis.hook
def before_call(context, case, kwargs):
    if "{id}" not in case.path or (prompt := next(_PROMPTS)) is None:
        return
    body = {"input": prompt, "conversation": os.urandom(4).hex()}
    run = _SERVER.post("/runs?wait=30", json=body).json()
    real = {"runs": run["id"], "conversations": run["conversation"], "v1": run["workflow"]}
    case.path_parameters = {"id": real[case.path.split("/")[1]]}
    answers = case.body.get("answers") if isinstance(case.body, dict) else None
    if run["pending"] and answers and isinstance(answers, dict):
        answer = next(iter(answers.values()))
        case.body = {"answers": {run["pending"][0]["id"]: answer or "no"}}
    if case.path.endswith("/events") and run["pending"]:  # Else it would be held, as it should.
        _SERVER.post(f"/runs/{run['id']}/cancel")


@schemathesis.hook
def after_call(context, case, response):
    with open("calls.jsonl", "a") as log:
        print(json.dumps([case.method.lower(), case.path, response.status_code]), file=log)
