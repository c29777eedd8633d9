"""An event's JSON, as the record that a reader expects."""

import json
import re
from typing import TypeVar

import msgspec

from troth.providers._faults import cut_short, unreadable
from troth.providers._http.framing import Event

T = TypeVar("T")

_FIRST_HALF = re.compile(rb'(?<!\\)(?:\\\\)*(\\u[dD][89abAB][0-9a-fA-F]{2})"')
_SECOND_HALF = re.compile(rb'(?<!\\)"(?=\\u[dD][c-fC-F])')


class EventDecoder:
    """Decodes the events of one response, and joins an emoji that two of them share."""

    def __init__(self) -> None:
        self._half = b""

    def __call__(self, event: Event, decoder: msgspec.json.Decoder[T]) -> T:
        try:
            try:
                return decoder.decode(event.data)
            except msgspec.ValidationError:
                raise
            except ValueError:
                data = event.data if event.whole else self._rejoined(event.data)
                return decoder.decode(_valid_unicode(data))
        except msgspec.ValidationError as error:
            reason = str(error)
        except RecursionError:
            reason = "JSON that is nested too deeply"
        except ValueError:
            reason = "no JSON"
        is_cut = event.unterminated and not event.data.startswith(b"<")
        raise cut_short() if is_cut else unreadable(event.data, reason)

    def _rejoined(self, data: bytes) -> bytes:
        half, self._half = self._half, b""
        data = _SECOND_HALF.sub(lambda _: b'"' + half, data, count=1)
        if found := _FIRST_HALF.search(data):
            self._half = found[1]
            return data[: found.start(1)] + data[found.end(1) :]
        return data


def count(value: object) -> int:
    """A token count. Some servers send null or -1 for one that they do not know."""
    return value if type(value) is int and value > 0 else 0


def _valid_unicode(data: bytes) -> bytes:
    """A token limit can cut a character in half, which is no reason to lose the reply."""
    text = json.dumps(json.loads(data.decode(errors="replace")), ensure_ascii=False)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
