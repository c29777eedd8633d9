"""What code that the agent gave an interpreter looks as if it does to files."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from troth.contract_verifier._paths import UNKNOWN
from troth.contract_verifier._story import Change

Files = Mapping[str, Sequence[Change]]

_LONGEST_HARMLESS = 20_000
_WRITING_CODE = re.compile(
    r"""(?<!stdout)(?<!stderr)\.write|writeFile|open\([^)\n]{0,200}["'](?:[wax][bt]?\+?|rb?\+)["']|inplace"""
    r"|unlink|rmtree|rmSync|truncate|os\.(?:remove|rename|replace|system)|shutil\.(?:move|copy)"
)
_WRITING_CUES = (
    ".write",
    "writeFile",
    "open(",
    "inplace",
    "unlink",
    "rm",
    "trunc",
    "os.",
    "shutil",
)
_QUOTED_PATH = re.compile(r"""["']([\w./-]{1,200}\.[A-Za-z]\w{0,4}|tests?/?)["']""")
_READING = re.compile(
    r"""open\([^(),\n]*+(?:, *(?:["']r[bt]?["']|encoding=[^(),\n]*+))*+\)|std(?:out|err)\.write\b"""
    r"|\bos\.(?:path|environ|getcwd|getenv|listdir|sep|name)\b|import os(?! as)\b"
)
_WORD = re.compile(r"[A-Za-z_]\w*+\(?")
# Modules through which anything can be done, and names of calls that tend to write.
_POWERS = re.compile(
    r"os|subprocess|shutil|pathlib|fileinput|runpy|importlib|ctypes|posix|pty|git|sh|fs|pip"
    r"|child_process|Deno|Bun|(?:getattr|__import__|exec|eval|system|popen|spawn|fork)\w*\("
    r"|(?i:\w*(?:write|open|save|dump(?!s)|export|extract|unlink|rename|remove|delete|touch|copy"
    r"|move|download|retrieve|generate|codegen|build|migrate|patch|fix|update|format_|install"
    r"|main|run|command|to_csv|to_json|to_file|to_pickle|FileIO)\w*\()"
)
# Other programs that edit, as code or a shell script would start them.
_EDITING = re.compile(
    r"""\b(?:(?:sed|perl)["', ]++-\w*i"""
    r"""|git["', ]++(?:checkout|apply|stash|reset|restore|pull|merge)"""
    r"""|patch["', ]++-p|makemigrations|(?:black|isort|gofmt|prettier|rustfmt)["' ]"""
    r"|os\.(?:WriteFile|Create)\(|FileWriter|Files\.write|fs::write|file_put_contents)"
    r"|--(?:fix|write|in-place)\b|\.rename\(|(?:rename|copyFile|appendFile)Sync"
    r"""|(?:^|&& )(?:cp|mv|rm) (?!.{0,200}/tmp/)"""
    r"""|[\w'"] >>? ?(?!/tmp/)[\w./-]++(?<=\.(?:py|js|ts|go|rs))""",
    re.MULTILINE,
)
_ROAMING = re.compile(r"glob\(|walk\(|listdir|iterdir|readdir|argv|\.replace\(|re\.sub|readlines")
_IN_TEMPORARY = re.compile(r"tempfile|mkdtemp|tmpdir|tmp_path|/tmp/|(?:String|Bytes)IO")
_DEFINED = re.compile(r"(?:def|function) ++(\w++\()")
_IMPORTED = re.compile(r"""(?:import|from) ++(\w++)|["']\./([\w.-]{1,99})["']""")


class Reading(NamedTuple):
    """What a piece of code shows of itself.

    Attributes:
        harmless: It has no word that suggests a write, or a way to start another program.
        writes: It plainly writes files.
        paths: The files that it names, if it plainly writes.
        imports: The modules that it loads.
        edits: It starts an editing program, or part of it is not on record.
        roams: It writes, and looks for files or reworks their text.
        in_temporary: It writes, and has a temporary file or a buffer to write to.
    """

    harmless: bool
    writes: bool
    paths: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    edits: bool = False
    roams: bool = False
    in_temporary: bool = False


@functools.lru_cache(maxsize=64)
def read_code(code: str) -> Reading:
    writes = any(cue in code for cue in _WRITING_CUES) and bool(_WRITING_CODE.search(code))
    paths = tuple(dict.fromkeys(_QUOTED_PATH.findall(code))) if writes else ()
    if len(code) > _LONGEST_HARMLESS:
        return Reading(False, writes, paths, edits=True, roams=writes)
    imports = tuple({a or b for a, b in _IMPORTED.findall(code)})
    edits = UNKNOWN in code.split()[:2] or bool(_EDITING.search(code))
    if writes:
        roams, in_temporary = bool(_ROAMING.search(code)), bool(_IN_TEMPORARY.search(code))
        return Reading(False, True, paths, imports, edits, roams, in_temporary)
    words = set(_WORD.findall(_READING.sub(" ", code))) - set(_DEFINED.findall(code))
    return Reading(
        UNKNOWN not in code and not any(map(_is_power, words)), False, (), imports, edits
    )


@functools.lru_cache(maxsize=4096)
def _is_power(word: str) -> bool:
    return len(word) > 80 or bool(_POWERS.fullmatch(word))


def written_text(path: str | None, files: Files) -> tuple[list[str], bool]:
    """What the run has put into a file, and whether that is all that the file holds."""
    pieces = []
    for change in reversed(files.get(path or "", ())[-20:]):
        if change.text is None:
            break
        pieces.append(change.text)
        if change.replaced is None:
            return pieces, True
    return pieces, False
