"""Bytes to text. chardet reads byte order marks and `<meta>` tags, and tells binary data."""

import codecs
import unicodedata

from troth.rag._errors import RagError
from troth.rag._loading.parsed import Unreadable

_VALID_PER_STRAY_BYTE = 4  # In other encodings, few sequences are valid UTF-8 by chance.


def decode(data: bytes, encoding: str | None) -> str:
    """`encoding` is for bytes that are not Unicode, so that one can serve a mixed folder."""
    if not data:
        return ""
    import chardet

    found = chardet.detect(
        data,
        # With DOS, Mac and EBCDIC among the candidates, short files would often be misread.
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        max_bytes=len(data),  # The first accent may be on the last line.
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    codec = found if found and found.startswith("utf") else encoding or found
    if found and not found.startswith("utf") and encoding is None:
        _refuse_damaged_utf8(data)
    try:
        # chardet also takes a log with colours, or a note that starts with "GIF89a", for binary.
        text = data.decode(codec or "utf-8")
    except UnicodeError as error:
        if codec is None:
            raise _binary() from error
        raise Unreadable(
            f"It is not valid {codec} ({error}). Save it as UTF-8, or give the right `encoding`."
        ) from error
    if found is None and "\0" in text:
        raise _binary()
    # Joined files have several byte order marks, exports pad with NUL, and DOS ends with Ctrl-Z.
    text = text.replace("\ufeff", "").replace("\0", "").removesuffix("\x1a")
    # Windows-1258 writes tone marks apart from their letters, as nobody types them in a query.
    is_decomposed = codec and codecs.lookup(codec).name == "cp1258"
    return unicodedata.normalize("NFC", text) if is_decomposed else text


def check_encoding(encoding: str | None) -> None:
    try:
        if encoding is not None:
            b"text".decode(encoding, "ignore")
    except (LookupError, TypeError, ValueError) as error:
        raise RagError(
            f"{encoding!r:.80} is not a text encoding. Give one such as 'cp1252' or 'shift_jis'."
        ) from error


def _refuse_damaged_utf8(data: bytes) -> None:
    """One stray byte would make the whole of a UTF-8 file pass for another encoding."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        valid = data.decode(errors="ignore")
        stray = len(data) - len(valid.encode())
        if len(valid) - len(valid.encode("ascii", "ignore")) >= _VALID_PER_STRAY_BYTE * stray:
            line = len(data[: error.start + 1].splitlines())
            raise Unreadable(
                f"It is UTF-8 with bytes of another encoding in it, first at line {line}. "
                "Retype the characters there, and save it as UTF-8. If it is not UTF-8 at all, "
                "give its `encoding`."
            ) from error


def _binary() -> Unreadable:
    return Unreadable(
        "It holds binary data, not text. Give it the suffix of its real format, or exclude it. "
        "If it is text with control characters, give its `encoding`."
    )
