from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import slide_sequencer
from slide_sequencer.model import InputError, Result, edits
from slide_sequencer.project.sections import add_slides, can_regroup, regroup_channels
from slide_sequencer.readers import read_series
from slide_sequencer.sample import sample_sections


def names(result):
    return [entry and result.series.by_id[entry].name for entry in result.arrangement.order]


def test_late_slides_go_to_their_places_and_move_nothing_else(tmp_path):
    files = [tmp_path / f"s{number}.png" for number in range(12)]
    for file, image in zip(files, sample_sections(12, size=128), strict=True):
        Image.fromarray(image).save(file)
    (tmp_path / "broken.png").write_bytes(b"")
    start = Result.as_read(read_series([*files[:3], *files[4:8], *files[9:]]))
    result = add_slides(start, [files[8], files[3], files[0], tmp_path / "broken.png"])
    assert names(result) == [file.name for file in files]
    assert [result.series.by_id[s].name for s in result.arrangement.aside] == ["broken.png"]
    with pytest.raises(InputError, match="already"):
        add_slides(result, files[:2])


def test_a_late_slide_is_split_like_the_others(tmp_path):
    images = sample_sections(9, size=128)
    files = [tmp_path / f"slide{number}.png" for number in range(3)]
    for number, file in enumerate(files):
        Image.fromarray(np.hstack(images[3 * number : 3 * number + 3])).save(file)
    result = add_slides(slide_sequencer.open(files[:2], split=True), files[2:])
    assert sum(section.path == files[2] for section in result.sections) == 3
    assert not can_regroup(result.series)


def test_channels_are_ungrouped_and_grouped_again_in_the_same_order(tmp_path):
    for number in (1, 2, 3):
        for channel in ("DAPI", "GFP"):
            image = np.full((9, 9), number * len(channel), np.uint8)
            Image.fromarray(image).save(tmp_path / f"s{number}_{channel}.png")
    start = Result.as_read(read_series(tmp_path))
    arrangement = edits.insert_gap(edits.reverse(edits.set_aside(start.arrangement, [1])), 1)
    start = replace(start, arrangement=arrangement)
    assert can_regroup(start.series)
    apart = regroup_channels(start)
    assert names(apart) == ["s3_DAPI.png", "s3_GFP.png", *[None] * 3, "s1_DAPI.png", "s1_GFP.png"]
    assert len(apart.arrangement.aside) == 2
    assert regroup_channels(apart).arrangement == start.arrangement


def test_files_without_channels_cannot_be_grouped(project):
    with pytest.raises(InputError, match="no channels"):
        regroup_channels(project.result)
