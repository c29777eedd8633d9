"""Hooks for Schemathesis. Left alone, it would seldom get past the first check."""

import itertools
import json
import os

import httpx
import schemathesis

_SERVER = httpx.Client(base_url=os.environ["FUZZED_URL"], trust_env=False)
_PROMPTS = itertools.cycle(["refund", None, "hello", "break", "refund"])


@schemathesis.hook
def before_call(context, case, kwargs):
    if (prompt := next(_PROMPTS)) is None:
        return
    if "{id}" in case.path:
        _name_a_real_one(case, prompt)
    elif isinstance(case.body, dict):
        _give_a_prompt(case)


def _give_a_prompt(case):
    if case.path == "/runs":
        kept = {name: value for name, value in case.body.items() if name != "draft"}
        case.body = kept | {"input": f"Say {case.body.get('input')}"}
    elif isinstance(messages := case.body.get("messages"), list):
        kept = {name: case.body[name] for name in ("model", "stream") if name in case.body}
        case.body = kept | {"messages": [*messages, {"role": "user", "content": "Hello"}]}


def _name_a_real_one(case, prompt):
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
