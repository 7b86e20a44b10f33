import pytest

from slide_sequencer.readers.subfolders import SeveralSeries, check_one_series


@pytest.mark.parametrize(
    ("folders", "one"),
    [
        (["slide 1", "Slide_12"], True),
        (["rat1 slide A", "rat1 slide B"], True),
        (["rat1 slide scans", "rat2 slide scans"], False),
        (["rat1_slide1", "rat2_slide1"], False),
    ],
)
def test_only_the_slides_of_one_specimen_are_joined_unasked(make_folder, folders, one):
    parent = make_folder([f"{folder}/s{n}.png" for folder in folders for n in range(4)])
    if one:
        assert check_one_series(parent) is None
    else:
        with pytest.raises(SeveralSeries):
            check_one_series(parent)
