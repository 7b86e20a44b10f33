import pytest

from slide_sequencer.model import Part


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("", Part()),
        ("scene=0&frame=0", Part(0, 0)),
        ("xywh=1,2,3,4&outline=1,2,3,4,5,6", Part(xywh=(1, 2, 3, 4), outline=(1, 2, 3, 4, 5, 6))),
        ("channels=a%3A:x/%26%2C%25.tif,b:", Part(channels=(("a:", "x/&,%.tif"), ("b", "")))),
        ("page=1", Part(unknown="page=1")),
    ],
)
def test_a_part_and_its_text(text, part):
    assert (Part.parse(text), str(part), bool(part)) == (part, text, bool(text))


def test_a_typed_part_may_have_capitals_and_spaces():
    assert Part.parse(" XYWH = 1, 2, 3, 4 & Frame=2 ") == Part(frame=2, xywh=(1, 2, 3, 4))
