import pytest

from troth.core.errors import UsageError
from troth.core.models import Image


@pytest.mark.parametrize(
    ("start", "kind"),
    [(b"\x89PNG", "png"), (b"\xff\xd8\xff", "jpeg"), (b"GIF89a", "gif"), (b"RIFF1234WEBP", "webp")],
)
def test_a_files_contents_say_what_it_is(tmp_path, start, kind):
    (path := tmp_path / "picture.bmp").write_bytes(start + b"rest")
    assert Image.from_file(path) == Image(start + b"rest", f"image/{kind}")


def test_another_kind_of_file_is_refused(tmp_path):
    (path := tmp_path / "sound.png").write_bytes(b"RIFF1234WAVE")
    with pytest.raises(UsageError, match="Convert it"):
        Image.from_file(path)
