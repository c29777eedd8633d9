"""The changes that are made to one node: mutmut's, and a few that it lacks."""

from collections.abc import Iterator, Sequence

import libcst as cst
import libcst.matchers as m
from mutmut.mutation.mutators import mutation_operators

# A change of case adds nothing to a change of text. The last two are made below, more briefly.
_UNUSED = ("string.lower", "string.upper", "match", "if_expression")
_OPERATORS = [(kind, change) for kind, name, change in mutation_operators if name not in _UNUSED]
_TYPE_MAKERS = m.Name("TypeVar") | m.Name("ParamSpec") | m.Name("TypeVarTuple")
_ONLY_FOR_TYPES = m.OneOf(
    m.Annotation(),
    m.Assert(),
    m.If(test=m.Name("TYPE_CHECKING")),
    m.FunctionDef(decorators=[m.Decorator(m.Name("overload"))]),
    m.Assign(value=m.Call(func=_TYPE_MAKERS)),
    m.Assign(targets=[m.AssignTarget(m.Name(m.MatchRegex(r"_?[A-Z][a-z]\w*")))]),  # An alias.
    m.Expr(m.SimpleString() | m.Ellipsis()),
)
_BOOL = m.Name("True") | m.Name("False")
_NONE, _FALSE, _TRUE = cst.Name("None"), cst.Name("False"), cst.Name("True")


def is_exempt(node: cst.CSTNode) -> bool:
    """Whether nothing in it is mutated."""
    kinds = cst.Annotation | cst.Assert | cst.If | cst.FunctionDef | cst.Assign | cst.Expr
    return isinstance(node, kinds) and m.matches(node, _ONLY_FOR_TYPES)


def changes(
    node: cst.CSTNode, parents: Sequence[cst.CSTNode]
) -> Iterator[tuple[cst.CSTNode, cst.CSTNode]]:
    """Pairs of the node or one of its children, and what replaces that."""
    if isinstance(node, cst.SimpleString) and _is_prose(node, parents):
        return
    for kind, change in _OPERATORS:
        if isinstance(node, kind):
            yield from ((node, new) for new in change(node) if not _is_noise(node, new))
    match node:
        case cst.Expr(value=cst.Call() | cst.Await() | cst.Yield()) | cst.Raise() | cst.Del():
            yield node, cst.Pass()
        case cst.Return(value=cst.BaseExpression() as value) if not _is_nothing(value):
            yield value, _NONE
        case cst.If(test=test) | cst.IfExp(test=test):
            yield from ((test, _FALSE), (test, _TRUE))
        case cst.FormattedStringExpression(expression=value):
            yield value, _NONE
        case cst.MatchCase(guard=cst.BaseExpression() as guard):
            yield from ((guard, _FALSE), (guard, _TRUE))
        case cst.MatchCase(pattern=pattern):
            yield pattern, cst.MatchValue(cst.SimpleString('"XX"'))


def _is_nothing(value: cst.CSTNode | None) -> bool:
    return isinstance(value, cst.Name) and value.value in ("None", "False")


def _is_flag(value: cst.CSTNode | None) -> bool:
    return isinstance(value, cst.Name) and value.value in ("None", "False", "True")


def _is_noise(old: cst.CSTNode, new: cst.CSTNode) -> bool:
    """What a flipped flag or a `None` shows as well, or a change that only types can see."""
    if isinstance(old, cst.Assign | cst.AnnAssign):
        return _is_flag(old.value)
    if not (isinstance(old, cst.Call) and isinstance(new, cst.Call)):
        return False
    changed = next((arg for arg in old.args if not any(arg is a for a in new.args)), None)
    if changed is None:
        return False
    if len(new.args) < len(old.args):
        return (changed.keyword is None and not changed.star) or m.matches(changed.value, _BOOL)
    is_type = m.matches(old.func, m.Name("cast")) and changed is old.args[0]
    return is_type or _is_flag(changed.value)


def _is_prose(node: cst.SimpleString, parents: Sequence[cst.CSTNode]) -> bool:
    """Words that end in a full stop, alone or with the literals that they are joined to."""
    whole: cst.CSTNode = node
    for parent in reversed(parents):
        if not isinstance(parent, cst.ConcatenatedString):
            break
        whole = parent
    text = cst.Module([]).code_for_node(whole).rstrip("\"')\n ")
    return "r" not in node.prefix and " " in text and text.endswith(".")
