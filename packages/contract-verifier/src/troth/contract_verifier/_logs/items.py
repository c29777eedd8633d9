"""Reads the items of OpenAI's Responses API, which Codex also logs."""

from troth.contract_verifier._logs.shapes import Entry, Malformed, entry, key, peek, string
from troth.contract_verifier._logs.steps import Status
from troth.contract_verifier._logs.timeline import Timeline

_BUILT_IN = {
    "local_shell_call": "shell",
    "shell_call": "shell",
    "apply_patch_call": "apply_patch",
    "computer_call": "computer",
    "tool_search_call": "tool_search",
}


def is_item(kind: object) -> bool:
    return isinstance(kind, str) and kind.endswith(("_call", "_call_output", "_search_output"))


def take_item(timeline: Timeline, item: Entry) -> None:
    kind, call_id = item["type"], key(item.get("call_id") or item.get("id"))
    status: Status = "error" if item.get("status") == "failed" or item.get("error") else "ok"
    if kind in ("function_call", "custom_tool_call"):
        arguments = item.get("arguments", item.get("input"))
        timeline.call(call_id, string(item.get("name")), arguments)
    elif kind in _BUILT_IN:
        arguments = item.get("action") or {"operation": item.get("operation")}
        timeline.call(call_id, _BUILT_IN[kind], arguments)
    elif kind.endswith("_output"):
        timeline.result(call_id, item.get("output"), status)
    else:
        is_open = item.get("status") in ("in_progress", "searching", "incomplete")
        _take_hosted(timeline, item, "unfinished" if is_open else status)


def _take_hosted(timeline: Timeline, item: Entry, status: Status) -> None:
    """The provider ran these itself, and keeps most of what they gave."""
    match item["type"]:
        case "web_search_call" if peek(item, "action", "url"):
            # The status is that of the call. It does not show that a page came.
            timeline.done("open_page", {"url": item["action"]["url"]}, None, status)
        case "web_search_call":
            timeline.done("web_search", entry(item.get("action")), "(not recorded)", status)
        case "file_search_call":
            found = item.get("results")
            arguments = {"queries": item.get("queries")}
            timeline.done("file_search", arguments, "(not recorded)" if found is None else found)
        case "mcp_call":
            result = item.get("error") or item.get("output")
            timeline.done(string(item.get("name")), item.get("arguments"), result, status)
        case "code_interpreter_call" | "image_generation_call":  # Away from the project's files.
            timeline.done(item["type"], item.get("code"), None, status).explained = True
        case kind:
            raise Malformed(f"has a call of the unknown type {kind[:60]!r}")
