"""Parses the plain commands that most are, several times as fast as the full grammar."""

import re

from troth.contract_verifier._shell.shapes import (
    MAX_LENGTH,
    MAX_STEPS,
    Chain,
    Pipeline,
    Script,
    Simple,
)

_PIECE = r"""[\w./:=@%+,*-]++|'[^'\ue000\ue001\r]*+'|"[^"$`\\\ue000\ue001\r]*+\""""
_WORDS = re.compile(f"(?:{_PIECE})++", re.ASCII)
_PLAIN = re.compile(rf" *+(?:{_PIECE})(?:{_PIECE}| )*+\n?", re.ASCII)
_TOKEN = re.compile(
    r" *+(?:(&&|\|\|?+(?!&)|;(?![;&])|\n)|(2>&1|2>/dev/null)(?=[ \n;|&])|(>>?+|<<(?= *+')) *+)?"
    f"((?:{_PIECE})*+)",
    re.ASCII,
)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_RESERVED = re.compile(
    r"if|then|elif|else|fi|for|select|while|until|do|done|case|esac|in|function|coproc"
    r"|export|declare|local|readonly|typeset|unset|unsetenv"
)


def plain_words(command: str) -> list[str] | None:
    """The words of a command that is one program, with nothing for the shell to do."""
    if len(command) > MAX_LENGTH or not _PLAIN.fullmatch(command):
        return None
    if "'" in command or '"' in command:
        words = [_unquoted(word) for word in _WORDS.findall(command)]
    else:
        words = command.split()
    return None if _RESERVED.fullmatch(words[0]) else words


def _unquoted(word: str) -> str:
    return _QUOTED.sub(_inside, word) if "'" in word or '"' in word else word


def _inside(quoted: re.Match[str]) -> str:
    return quoted[0][1:-1]


def parse_flat(source: str) -> Script | None:
    """None for all but words, lists, pipes, `>` and `<<'END'`. `source` ends with a line break."""
    chains: Script = []
    simple, at, start, end, joint, heredoc = Simple(""), 0, 0, 0, ";", None
    for _ in range(4 * MAX_STEPS):
        token = _TOKEN.match(source, at)
        if token is None or token.end() == at:
            return chains if at == len(source) and joint in ";\n" else None
        operator, _, redirect, word = token.groups()
        if operator:
            at = token.end(1)
            if simple.words and _RESERVED.fullmatch(simple.words[0]) is None:
                if all("=" in each for each in simple.words):
                    return None
                simple.text = source[start:end].strip()
                _append(chains, joint, simple)
            elif source[start:at].strip() or operator != "\n" or joint not in ";\n":
                return None
            if heredoc and operator == "\n":
                if (at := _read_heredoc(source, at, *heredoc)) < 0:
                    return None
                heredoc = None
            simple, start, joint = Simple(""), at, operator
            continue
        at = token.end()
        if source[at : at + 1] in "<>" or (redirect and not (word and simple.words)):
            return None
        word = _unquoted(word)
        if redirect == "<<":
            if heredoc:
                return None
            heredoc = simple, word
        elif redirect:
            _redirect(simple, redirect, word)
        elif token[4]:
            simple.words.append(word)
            end = at
    return None


def _append(chains: Script, joint: str, simple: Simple) -> None:
    if joint == "|":
        chains[-1].pipelines[-1].stages.append(simple)
    elif joint in ("&&", "||"):
        if joint == "||" and simple.words == ["exit"]:
            simple.words.append("1")  # It passes on the failure that led to it.
        chains[-1].pipelines.append(Pipeline(joint, [simple]))
    else:
        chains.append(Chain([Pipeline("", [simple])]))


def _redirect(simple: Simple, operator: str, target: str) -> None:
    simple.redirects.stdout = target
    if not target.startswith("/dev/"):
        simple.redirects.writes.append(target)
        simple.redirects.appends |= operator == ">>"


def _read_heredoc(source: str, at: int, simple: Simple, last_line: str) -> int:
    """Where the command goes on, or -1."""
    end = source.find(f"\n{last_line}\n", at - 1)
    if end < 0:
        return -1
    simple.redirects.stdin = source[at : end + 1]
    return end + len(last_line) + 2
