import numpy as np
import pytest
import tifffile

import slide_sequencer
from slide_sequencer.cli import main
from slide_sequencer.model import Channel, InputError
from slide_sequencer.model.channels import channel_places, common_channels
from slide_sequencer.readers.masks import tissue_masks
from slide_sequencer.sample import sample_sections


@pytest.mark.parametrize(
    ("kinds", "names", "places"),
    [
        (["DAPI,GFP", "gfp,dapi"], "DAPI,GFP", [[0, 1], [1, 0]]),
        (["DAPI,GFP", "Cy5,Hoechst"], "DAPI,GFP,Cy5,Hoechst", [[0, 1], [2, 3]]),
        (["GFP", "DAPI,GFP,DAPI"], "DAPI,GFP,DAPI", [[1], [0, 1, 2]]),
        (["Channel 1,Channel 2", "DAPI,GFP"], "DAPI,GFP", [[0, 1], [0, 1]]),
        (["Channel 1", "DAPI,GFP"], "DAPI,GFP,Channel 1", [[2], [0, 1]]),
    ],
)
def test_channels_are_matched_by_name(kinds, names, places):
    kinds = [[Channel(name) for name in kind.split(",")] for kind in kinds]
    common = common_channels(kinds)
    assert ",".join(channel.name for channel in common) == names
    assert [channel_places(own, common) for own in kinds] == places


@pytest.fixture
def folder(tmp_path):
    """The tissue is in the channel 2, which lies first or last; 488 has a square in a corner."""
    (tmp_path / "s").mkdir()
    for index, image in enumerate(sample_sections(4, size=64)):
        square = np.zeros((64, 64), np.uint8)
        square[4:20, 4:20] = 200
        step = -1 if index % 2 else 1
        tifffile.imwrite(
            tmp_path / "s" / f"{index}.ome.tif",
            np.array([255 - image[..., 0], square])[::step],
            metadata={"axes": "CYX", "Channel": {"Name": ["2", "488"][::step]}},
        )
    return tmp_path / "s"


def test_a_name_goes_before_a_number_and_holds_in_every_file(folder):
    result = slide_sequencer.order(folder, channel="488")
    series = result.series
    assert [series.find_channel(name) for name in ("2", "488", "1", "3")] == [0, 1, 0, None]
    assert [series.channel_in(s, result.settings.channel) for s in series.sections] == [1, 0, 1, 0]
    assert [mask[10, 10] and not mask[32, 32] for mask in tissue_masks(result)] == [True] * 4
    with pytest.raises(InputError, match="The channels are: 2, 488"):
        slide_sequencer.order(folder, channel="647")


@pytest.mark.parametrize("name", ["2", "488"])
def test_the_command_line_and_its_table_keep_the_chosen_channel(folder, name):
    main(["order", str(folder), "--channel", name, "--out", str(table := folder.parent / "o.csv")])
    result = slide_sequencer.open(table)
    assert result.series.channels[result.settings.channel].name == name
