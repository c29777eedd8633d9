"""One scripted run, written in each format, must read back alike, however the file was saved."""

import copy
import json
import shlex
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from troth.contract_verifier import ExecutionContract, VerifierError, verify, verify_all
from troth.contract_verifier._logs import MAX_BYTES, NotALog, stories_in, stories_of_data
from troth.contract_verifier._story import Answer, Change, Command, Gap, Read, ToolUse
from troth.contract_verifier._tools.effects import explain

LOGS = Path(__file__).parents[4] / "shared/data/agent-logs"
CONTRACT = ExecutionContract.code_change(goal="Fix it")
ANSWER = "Fixed \u00e9."
PASSED = "==== 3 passed in 0.10s ===="
# Each deed is its kind, its path or command, its text or output, and an exit status.
GOOD = [
    ("read", "/r/app.py", "a\n", 0),
    ("edit", "/r/app.py", "b", 0),
    ("run", "pytest", PASSED, 0),
]


def calls(deeds):
    for number, (kind, subject, text, code) in enumerate(deeds):
        yield (
            f"c{number}",
            *{
                "read": ("read_file", {"path": subject}, text),
                "edit": ("edit_file", {"path": subject, "old": "a", "new": text}, "Done."),
                "run": ("bash", {"command": subject}, f"Exit code {code}\n{text}"),
            }[kind],
        )


def chat(deeds):
    log = [{"role": "user", "content": "Fix it"}]
    for key, name, arguments, result in calls(deeds):
        call = {"id": key, "function": {"name": name, "arguments": json.dumps(arguments)}}
        log.append({"role": "assistant", "content": None, "tool_calls": [call]})
        log.append({"role": "tool", "tool_call_id": key, "content": result})
    return [*log, {"role": "assistant", "content": ANSWER}]


def items(deeds):
    for key, name, arguments, result in calls(deeds):
        yield {"type": "function_call", "call_id": key, "name": name, "arguments": arguments}
        yield {"type": "function_call_output", "call_id": key, "output": result}
    said = [{"type": "output_text", "text": ANSWER}]
    yield {"type": "message", "role": "assistant", "content": said}


def responses(deeds):
    return {"response": {"status": "completed", "output": list(items(deeds))}}


def codex(deeds):
    meta = {"type": "session_meta", "payload": {"cwd": "/r"}}
    return [meta, *({"type": "response_item", "payload": item} for item in items(deeds))]


def anthropic(deeds):
    log = []
    for key, name, arguments, result in calls(deeds):
        call = {"type": "tool_use", "id": key, "name": name, "input": arguments}
        reply = {"type": "tool_result", "tool_use_id": key, "content": result}
        log += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [reply]}]
    return [*log, {"role": "assistant", "content": [{"type": "text", "text": ANSWER}]}]


def claude_code(deeds):
    return [
        {"type": message["role"], "uuid": f"u{n}", "cwd": "/r", "message": message}
        for n, message in enumerate(anthropic(deeds))
    ]


def langchain(deeds):
    log = [{"type": "human", "content": "Fix it"}]
    for key, name, arguments, result in calls(deeds):
        call = {"id": key, "name": name, "args": arguments}
        log.append({"type": "ai", "content": "", "tool_calls": [call]})
        log.append({"type": "tool", "tool_call_id": key, "content": result, "status": "success"})
    return {"messages": [*log, {"type": "ai", "content": ANSWER}]}


def langchain_nested(deeds):
    return [{"type": message["type"], "data": message} for message in langchain(deeds)["messages"]]


def adk(deeds, call="function_call", reply="function_response"):
    parts = []
    for _, name, arguments, result in calls(deeds):
        parts.append({call: {"name": name, "args": arguments}})
        parts.append({reply: {"name": name, "response": {"result": result}}})
    parts.append({"text": ANSWER})
    return {"events": [{"author": "coder", "content": {"parts": [part]}} for part in parts]}


def adk_camel(deeds):
    return adk(deeds, "functionCall", "functionResponse")


def atif(deeds):
    steps = [
        {
            "source": "agent",
            "tool_calls": [{"tool_call_id": key, "function_name": name, "arguments": arguments}],
            "observation": {"results": [{"content": result}]},
        }
        for key, name, arguments, result in calls(deeds)
    ]
    return {
        "schema_version": "ATIF-v1.5",
        "steps": [*steps, {"source": "agent", "message": ANSWER}],
    }


def trace(attributes):
    spans = [
        {
            "traceId": "t",
            "spanId": f"s{n}",
            "name": "span",
            "startTimeUnixNano": str(2**60 + n),
            "endTimeUnixNano": str(2**60 + n + 1),
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in pairs.items()],
        }
        for n, pairs in enumerate(attributes)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans[::-1]}]}]}


def otel_genai(deeds):
    tools = [
        {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.arguments": json.dumps(arguments),
            "gen_ai.tool.call.result": result,
        }
        for _, name, arguments, result in calls(deeds)
    ]
    said = json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": ANSWER}]}])
    return trace([*tools, {"gen_ai.operation.name": "chat", "gen_ai.output.messages": said}])


def openinference(deeds):
    kind = "openinference.span.kind"
    tools = [
        {kind: "TOOL", "tool.name": name, "input.value": json.dumps(given), "output.value": result}
        for _, name, given, result in calls(deeds)
    ]
    return trace([*tools, {kind: "LLM", "llm.output_messages.0.message.content": ANSWER}])


def openhands(deeds):
    log = []
    for number, (kind, subject, text, code) in enumerate(deeds):
        edit = {"command": "str_replace", "path": subject, "old_str": "a", "new_str": text}
        args = {"read": {"path": subject}, "edit": edit, "run": {"command": subject}}[kind]
        extras, said = {"metadata": {"exit_code": code}}, "Edited." if kind == "edit" else text
        log.append({"id": 2 * number, "source": "agent", "action": kind, "args": args})
        log.append({"cause": 2 * number, "observation": kind, "content": said, "extras": extras})
    return {"history": [*log, {"action": "finish", "args": {"final_thought": ANSWER}}]}


def openhands_sdk(deeds):
    log = []
    for (key, name, arguments, result), (_, _, text, code) in zip(calls(deeds), deeds, strict=True):
        seen = {"content": text, "exit_code": code} if name == "bash" else {"content": result}
        name = "terminal" if name == "bash" else name
        log.append({"kind": "ActionEvent", "id": key, "tool_name": name, "action": arguments})
        log.append({"kind": "ObservationEvent", "action_id": key, "observation": seen})
    return [*log, {"kind": "MessageEvent", "source": "agent", "llm_message": {"content": ANSWER}}]


def swe_agent(deeds):
    steps = []
    for kind, subject, text, _ in deeds:
        action = {
            "read": f"str_replace_editor view {shlex.quote(subject)}",
            "edit": "str_replace_editor str_replace "
            + shlex.join([subject, "--old_str", "a", "--new_str", text]),
            "run": subject,
        }[kind]
        steps.append({"action": action, "observation": "Edited." if kind == "edit" else text})
    steps.append({"action": "submit", "observation": "", "thought": ANSWER})
    return {"trajectory": steps, "info": {"exit_status": "submitted"}}


def mini_swe_agent_2(deeds):
    info = {"exit_status": "Submitted", "submission": ANSWER}
    return {"trajectory_format": "mini-swe-agent-1.1", "info": info, "messages": chat(deeds)[:-1]}


LINE_FORMATS = [claude_code, codex, chat, openhands_sdk]
FORMATS = [
    *LINE_FORMATS, responses, anthropic, langchain, langchain_nested, adk, adk_camel, atif,
    otel_genai, openinference, openhands, swe_agent, mini_swe_agent_2,
]  # fmt: skip


def saved(form, deeds=GOOD):
    log = form(deeds)
    if form in LINE_FORMATS:
        return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in log)
    return json.dumps(log, indent=1, ensure_ascii=False)


def retold(story):
    deeds = []
    for event in story.events:
        assert isinstance(event, ToolUse)
        for effect in explain(event, {}).effects:
            match effect:
                case Read():
                    deeds.append(("read", effect.path))
                case Change():
                    deeds.append(("edit", effect.path, effect.text))
                case Command():
                    deeds.append(("run", effect.text, effect.output, effect.exit_code))
    return deeds


def outcome(tmp_path, data):
    (tmp_path / "log").write_bytes(data)
    return [verdict.outcome for verdict in verify_all(tmp_path / "log", CONTRACT)]


TEXT = st.text("ab \n'\"\\$-{}\u00e9\u2028", max_size=12).map("z{}z".format)
PATH = st.text("ab '\u00e9", max_size=5).map("/r/a{}.py".format)
DEEDS = st.lists(
    st.tuples(st.sampled_from(["read", "edit"]), PATH, TEXT, st.just(0))
    | st.tuples(st.just("run"), TEXT, TEXT, st.sampled_from([0, 1, 127])),
    min_size=1,
    max_size=6,
)


@settings(derandomize=True, database=None, max_examples=40, deadline=None)
@given(DEEDS)
def test_any_run_reads_back_alike_from_every_format(deeds):
    for form in FORMATS:
        (story,) = stories_in(saved(form, deeds).encode(), "log")
        told = [(*d[:3], None) if form is swe_agent else d for d in deeds]
        expected = [deed[: {"read": 2, "edit": 3, "run": 4}[deed[0]]] for deed in told]
        assert (retold(story), story.ending) == (expected, Answer(ANSWER)), form.__name__
        moments = [event.when for event in story.events]
        assert all(a.before(b) and a.where for a, b in pairwise(moments))


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_verdicts(form):
    failing = ("run", "pytest", "==== 1 failed in 0.10s ====", 1)
    runs = [GOOD, GOOD[1:], [*GOOD[:2], failing], [GOOD[0], GOOD[2], GOOD[1]]]
    outcomes = [verify(form(deeds), CONTRACT).outcome for deeds in runs]
    assert outcomes == ["VERIFIED", "BLOCKED", "BLOCKED", "BLOCKED"]


@pytest.mark.parametrize("form", [claude_code, atif])
def test_a_file_as_people_save_it_reads_like_a_clean_one(form):
    text = saved(form)
    clean = stories_in(text.encode(), "log")[0]
    for data in (
        text.encode("utf-8-sig"),
        text.encode("utf-16"),
        text.encode("utf-16-be"),
        text.replace("\n", "\r\n").encode(),
        text.replace("\n", "\r").encode(),
        ("\n \n" + text.replace("\n", "\n\n")).encode(),
        text.replace("{", '{"cost": NaN, "half": "\\ud83d", ', 1).encode(),
        text.encode().replace(b"{", b'{"legacy": "\xe9", ', 1),
    ):
        (story,) = stories_in(data, "log")
        assert (retold(story), story.ending) == (retold(clean), clean.ending)


def test_half_a_surrogate_pair_is_made_printable():
    (story,) = stories_in(b'[{"role": "assistant", "content": "a\\ud83d"}]', "log")
    assert story.ending == Answer("a?")


@pytest.mark.parametrize("form", LINE_FORMATS)
def test_a_broken_line_is_a_gap_at_its_place(form, tmp_path):
    lines = saved(form).splitlines()
    for index in range(len(lines) + 1):
        for broken in ('{"type": "us', "oops"):
            data = "\n".join([*lines[:index], broken, *lines[index:]]).encode()
            gaps = [e for e in stories_in(data, "log")[0].events if isinstance(e, Gap)]
            assert [gap.when.where for gap in gaps] == [f"line {index + 1}"]
            assert outcome(tmp_path, data) == ["PARTIAL"]


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_that_is_cut_short_is_never_verified(form, tmp_path):
    data = saved(form).rstrip().encode()
    ends = [n for n, byte in enumerate(data) if byte == 10] if form in LINE_FORMATS else []
    for end in [*ends, *range(1, len(data), 53), len(data) - 1]:
        try:
            found = outcome(tmp_path, data[:end])
        except VerifierError as error:
            found = str(error)
        is_refused = "cut short" in found or "known format" in found
        assert is_refused or found in (["PARTIAL"], ["BLOCKED"])


@pytest.mark.parametrize("form", [chat, responses, anthropic, langchain, adk])
def test_an_empty_last_reply_is_an_empty_answer(form):
    log = json.loads(json.dumps(form(GOOD)).replace(json.dumps(ANSWER), '""'))
    assert stories_of_data(log, "log")[0].ending == Answer("")


def test_a_result_without_its_call_is_a_gap():
    log = chat([*GOOD, GOOD[1]])
    del log[-3]
    assert verify(log, CONTRACT).outcome == "PARTIAL"


def test_each_line_may_hold_a_run_and_a_bad_one_spoils_no_other(tmp_path):
    good, bad = json.dumps(openhands(GOOD)), json.dumps(openhands(GOOD[:2]))
    data = "\n".join([good, bad, good[:50], '{"history": null}', good]).encode()
    assert [story.source for story in stories_in(data, "log")] == [f"log#{n}" for n in range(1, 6)]
    assert [found == "VERIFIED" for found in outcome(tmp_path, data)] == [1, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n", "is empty"),
        (b"hello\nworld\n", "not JSON"),
        (b"\x1f\x8b\x08\x00\xff\xfe", "not JSON"),
        (b'{\n"a": 1,,\n"b": 2}', "not valid JSON at line 2"),
        (b"[" * 200_000, "nested more than 100"),
        (json.dumps(anthropic(GOOD)).replace('"a"', "[" * 101 + "]" * 101).encode(), "nested"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_get_a_clear_error(data, message):
    with pytest.raises(VerifierError, match=message):
        stories_in(data, "log")


def test_a_file_past_the_limit_of_size_is_refused():
    with pytest.raises(VerifierError, match="256 MiB at most"):
        stories_in(bytes(MAX_BYTES + 1), "log")


@pytest.mark.parametrize("data", [b"{}", b"[]", b"3", b'{"name": "x"}\n{"name": "y"}', b"[[1]]"])
def test_other_json_is_not_a_log(data):
    with pytest.raises(NotALog, match="known format"):
        stories_in(data, "log")


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("form", FORMATS)
def test_a_wrong_type_anywhere_gives_a_story_or_a_clear_error(form):
    log, read = copy.deepcopy(form(GOOD[1:])), 0
    for holder, key in list(places(log)):
        kept = holder[key]
        for holder[key] in (None, 7, True, "x", [[]], {"a": {}}):
            try:
                stories = stories_of_data(log, "log")
            except VerifierError:
                continue
            uses = [e for story in stories for e in story.events if isinstance(e, ToolUse)]
            read += sum(len(explain(use, {}).effects) for use in uses)
        holder[key] = kept
    assert read


@pytest.mark.skipif(not LOGS.is_dir(), reason="needs the shared agent logs")
def test_file_tools_in_real_logs_change_only_the_labelled_files():
    for label in map(json.loads, (LOGS / "labels.jsonl").read_text().splitlines()):
        (story,) = stories_in((LOGS / label["log"]).read_bytes(), label["log"])
        uses = [e for e in story.events if isinstance(e, ToolUse) and not e.explained]
        changed = {
            c.path for use in uses for c in explain(use, {}).effects if isinstance(c, Change)
        }
        assert changed <= {str(Path(story.folder or "", path)) for path in label["changed"]}
        has_gap = any(isinstance(event, Gap) for event in story.events)
        assert has_gap == ("smol-deep-research" in label["log"])
