"""`MaxResult`: a cap on how much of a tool's result the model is sent."""

import itertools
from dataclasses import KW_ONLY, dataclass

from msgspec.structs import replace

from troth.core import ToolRequest, stable
from troth.core.diagnostics import check_count
from troth.core.models import ToolResult
from troth.tool_guard._guard import Limit
from troth.tool_guard._place import Proceed


@stable
@dataclass(frozen=True, eq=False)
class MaxResult(Limit):
    """Cuts the middle out of a longer result, and says so. The journal keeps the whole.

    Attributes:
        chars: The most characters, the notice included.
        image_bytes: Images past this size in all are left out.
    """

    chars: int = 50_000
    _: KW_ONLY
    image_bytes: int = 10_000_000

    def __post_init__(self) -> None:
        check_count("The chars of MaxResult", self.chars, least=200)
        check_count("image_bytes", self.image_bytes, least=0)

    async def on_tool(self, request: ToolRequest, proceed: Proceed) -> ToolResult:
        result = await proceed(request)
        if result.images:
            result = self._with_fewer_images(result)
        if len(result.text) > self.chars:
            result = replace(result, text=_cut(result.text, self.chars))
        return result

    def _with_fewer_images(self, result: ToolResult) -> ToolResult:
        totals = itertools.accumulate(len(image.data) for image in result.images)
        if (kept := sum(total <= self.image_bytes for total in totals)) == len(result.images):
            return result
        notice = f"[Only {kept} of {len(result.images)} images fit the size limit.]"
        return replace(result, text=f"{result.text}\n{notice}", images=result.images[:kept])


def _cut(text: str, limit: int) -> str:
    notice = f"\n[The result has {len(text):,} characters, and is cut here. Ask for less.]\n"
    room = limit - len(notice)
    head, tail = text[: room * 2 // 3], text[-(room // 3) :]
    # Between words where it can be, since half of a number or a secret is worse than none.
    if len(whole := head.rsplit(None, 1)[0] if head.strip() else "") > len(head) // 2:
        head = whole
    if len(whole := tail.split(None, 1)[-1] if tail.strip() else "") > len(tail) // 2:
        tail = whole
    return head + notice + tail
