"""Parses a shell command with tree-sitter, into the few shapes that matter here."""

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from troth.contract_verifier._paths import UNKNOWN
from troth.contract_verifier._shell.flat import parse_flat
from troth.contract_verifier._shell.shapes import (
    MAX_DEPTH,
    MAX_LENGTH,
    MAX_STEPS,
    Block,
    BlockKind,
    Chain,
    Pipeline,
    Redirects,
    Script,
    Simple,
)
from troth.contract_verifier._shell.shapes import Unreadable as Unreadable
from troth.contract_verifier._shell.variables import BARE, QUOTED, TEMPORARY

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_JOINED = {"list", "pipeline", "redirected_statement", "negated_command", "heredoc_redirect"}
_OPERATORS = {"&&", "||", "|", "|&", "!", "&"}
_KEYWORDS = {"{", "}", "!", "then", "fi", "do", "done", "esac", "coproc"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_ASSIGNMENTS = {"variable_assignment", "variable_assignments", "declaration_command"}
_INERT = {"test_command", "unset_command", *_ASSIGNMENTS}
_BLOCKS: dict[str, BlockKind] = {
    "compound_statement": "group",
    "subshell": "subshell",
    "function_definition": "function",
    **dict.fromkeys(("if_statement", "elif_clause", "else_clause"), "branch"),
    **dict.fromkeys(("case_statement", "case_item"), "branch"),
    **dict.fromkeys(("for_statement", "c_style_for_statement", "while_statement"), "loop"),
    "do_group": "loop",
}
_STATEMENTS = {*_JOINED, *_INERT, *_BLOCKS, "command"}
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}|\$\{(TMPDIR):-/tmp\}")
_MKTEMP = re.compile(
    r"(?:\$\(|`) *mktemp(?: -[dqu]+| --directory| -t [\w.-]+| /tmp/[\w.-]+)* *[)`]"
)
_REBINDS = re.compile(r"\b(?:(?:for|select) ++(\w++)|(\w++)\+?=)")


def parse(command: str, depth: int = 0) -> Script:
    if len(command) > MAX_LENGTH:
        raise Unreadable(f"is longer than {MAX_LENGTH:,} characters")
    if depth > MAX_DEPTH:
        raise Unreadable(f"is nested more than {MAX_DEPTH} deep")
    source = command.removeprefix("\ufeff").replace("\r\n", "\n") + "\n"
    source = source.replace(QUOTED, UNKNOWN).replace(BARE, UNKNOWN)
    return parse_flat(source) or parse_fully(source, depth)


def parse_fully(source: str, depth: int = 0) -> Script:
    from tree_sitter import Parser

    root = Parser(_bash()).parse(source.encode(errors="replace")).root_node
    if root.has_error:
        raise Unreadable("is not valid shell syntax")
    return _script(root, depth)


@functools.cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _script(parent: "Node", depth: int) -> Script:
    if depth > MAX_DEPTH:
        raise Unreadable(f"is nested more than {MAX_DEPTH} deep")
    chains: Script = []
    for node in parent.children:
        if node.type == "&" and chains:
            chains[-1].background = True
        elif node.type in _STATEMENTS:
            chains.append(_chain(node, depth))
        elif inner := list(_substitutions(node, depth)):
            holder = Simple("", redirects=Redirects(substitutions=inner))
            chains.append(Chain([Pipeline("", [holder])]))
    return chains


def _chain(statement: "Node", depth: int) -> Chain:
    """Regroup from a flat list, as the grammar binds `a && b > f | c` unlike the shell."""
    pipelines, needs_stage = [Pipeline("")], True
    for node in _flattened(statement):
        stages = pipelines[-1].stages
        if node.type in ("&&", "||"):
            pipelines.append(Pipeline(node.type))
        elif node.type == "!":
            pipelines[-1].negated = not pipelines[-1].negated
        elif node.type in _BLOCKS:
            rebinds = frozenset(map("".join, _REBINDS.findall(_text(node))))
            stages.append(Block(_BLOCKS[node.type], _script(node, depth + 1), rebinds))
        elif node.type == "command" or node.type in _INERT:
            stages.append(_simple(node, depth))
        elif node.type not in _OPERATORS:
            if needs_stage:
                stages.append(Simple(_text(node)))
            _attach(stages[-1], node, depth)
        needs_stage = node.type in _OPERATORS
        if len(stages) + len(pipelines) > MAX_STEPS + 1:
            raise Unreadable(f"starts more than {MAX_STEPS} programs")
    for pipeline in pipelines:
        match pipeline:
            case Pipeline(stages=[]):
                raise Unreadable("is not valid shell syntax")
            case Pipeline("||", [Simple(words=["exit"]) as leave]):
                leave.words.append("1")  # It passes on the failure that led to it.
    return Chain(pipelines)


def _flattened(statement: "Node") -> Iterator["Node"]:
    pending = [statement]
    while pending:
        node = pending.pop()
        if node.type in _JOINED:
            # A here-document's body comes last, but belongs to the command at its start.
            pending += sorted(node.children, key=lambda n: n.type != "heredoc_body")[::-1]
        elif node.type in _OPERATORS or (
            node.is_named and node.type not in ("comment", "heredoc_start", "heredoc_end")
        ):
            yield node


def _simple(node: "Node", depth: int) -> Simple:
    simple = Simple(_text(node))
    if node.type == "command":
        for child in node.named_children:
            _attach(simple, child, depth)
        # The grammar takes the block in `! { …; }` or `time { …; }` for plain commands.
        if simple.words and simple.words[0] in _KEYWORDS:
            raise Unreadable("uses shell syntax that this verifier cannot follow")
        return simple
    simple.redirects.substitutions += _substitutions(node, depth)
    if node.type in _ASSIGNMENTS:
        parts = [node] if node.type == "variable_assignment" else node.named_children
        simple.words = ["export", *map(_word, parts)]
    else:
        simple.words = ["[" if node.type == "test_command" else "unset"]
    return simple


def _attach(stage: Simple | Block, node: "Node", depth: int) -> None:
    redirects, words = stage.redirects, []
    redirects.substitutions += _substitutions(node, depth)
    if node.type == "heredoc_body":
        redirects.stdin = _heredoc(node)
    elif node.type == "herestring_redirect":
        redirects.stdin = _word(node.children[-1])
    elif node.type == "file_redirect":
        # The grammar takes the arguments after a redirect for more destinations.
        target, *words = [_word(n) for n in node.children_by_field_name("destination")] or ["-"]
        _redirect(redirects, node, target)
        if words and isinstance(stage, Simple) and _REBINDS.match(stage.text):
            stage.words = stage.words[stage.words[:1] == ["export"] :]  # `A=1 > f program`
    elif node.type not in ("file_descriptor", "comment"):
        words = [_word(node)]
    if isinstance(stage, Simple):
        stage.words += words


def _heredoc(body: "Node") -> str:
    """The grammar leaves out the blanks at the start, and keeps the tabs that `<<-` takes off."""
    whole = body.parent or body
    before = (whole.text or b"")[: body.start_byte - whole.start_byte]
    blanks = before[len(before.rstrip()) :].partition(b"\n")[2]
    text = blanks.decode() + _text(body)
    strips = any(child.type == "<<-" for child in whole.children)
    return re.sub(r"(?m)^\t+", "", text) if strips else text


def _redirect(redirects: Redirects, node: "Node", target: str) -> None:
    operator = next(child.type for child in node.children if not child.is_named)
    descriptor = node.child_by_field_name("descriptor")
    if operator == "<":
        redirects.reads.append(target)
    elif ">" in operator and not ("&" in operator[1:] and (target.isdigit() or target == "-")):
        if not target.startswith("/dev/"):
            redirects.writes.append(target)
            redirects.appends |= ">>" in operator
        if descriptor is None or _text(descriptor) == "1":
            redirects.stdout = target


def _substitutions(node: "Node", depth: int) -> Iterator[Script]:
    pending = [node]
    while pending:
        inner = pending.pop()
        if inner.type in _SUBSTITUTIONS:
            yield _script(inner, depth + 1)
        else:
            pending += reversed(inner.named_children)


def _word(node: "Node") -> str:
    """A word as the program would get it, with UNKNOWN for what the shell would expand."""
    text = _text(node)
    match node.type:
        case "word" | "number" | "variable_name":
            return re.sub(r"\\(.)", r"\1", re.sub(r"^~", UNKNOWN, text), flags=re.S)
        case "raw_string":
            return text[1:-1]
        case "string":
            return _double_quoted(node)
        case "command_name" | "concatenation" | "variable_assignment":
            return "".join(_word(part) for part in node.children)
    return _expansion(node, BARE) if node.is_named else text


def _expansion(node: "Node", mark: str) -> str:
    text = _text(node) if node.end_byte - node.start_byte < 100 else ""
    # In a string, the grammar counts the blanks before a `$` as part of it.
    blanks, text = text[: len(text) - len(text.lstrip())], text.lstrip()
    if found := _VARIABLE.fullmatch(text):
        return f"{blanks}{mark}{found[found.lastindex or 1]}{mark}"
    if _MKTEMP.fullmatch(text):
        return f"{blanks}{TEMPORARY}{node.start_byte}"
    return f"{blanks}{mark}PWD{mark}" if text in ("$(pwd)", "`pwd`") else UNKNOWN


def _double_quoted(node: "Node") -> str:
    # Cut from the source, since the grammar's nodes leave out line breaks.
    source, pieces, position = node.text or b"", [], 1
    for part in node.named_children:
        if part.type != "string_content":
            pieces.append(source[position : part.start_byte - node.start_byte])
            pieces.append(_expansion(part, QUOTED).encode())
            position = part.end_byte - node.start_byte
    text = b"".join([*pieces, source[position:-1]]).decode(errors="replace")
    return re.sub(r'\\([$`"\\])', r"\1", text)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
