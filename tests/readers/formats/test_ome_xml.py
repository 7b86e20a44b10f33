from xml.etree import ElementTree

import pytest

from slide_sequencer.readers.formats.ome_xml import OmeImage, find_tissue


def image(name, columns, rows, size=None, samples=3):
    scale = f'PhysicalSizeX="{size}"' if size else ""
    return OmeImage(
        ElementTree.fromstring(
            f'<Image Name="{name}"><Pixels SizeX="{columns}" SizeY="{rows}" SizeZ="1" SizeT="1" '
            f'SizeC="{samples}" {scale}><Channel SamplesPerPixel="{samples}"/></Pixels></Image>'
        )
    )


@pytest.mark.parametrize(
    ("images", "expected", "guessed"),
    [
        (  # a macro image and its mask with sizes of their own
            [("Series 1", 4000, 3000, 0.2), ("Series 2", 1000, 750, 0.8),
             ("Series 3", 1200, 400, 64), ("Series 4", 600, 200, 128, 1)],
            {0: [1]}, ["Series 3"],
        ),
        (  # two scenes, each with its levels
            [("a #1", 544, 440, 1), ("a #2", 272, 220, 1), ("a #3", 300, 200, 1),
             ("a #4", 150, 100, 1), ("label image", 600, 600)],
            {0: [1], 2: [3]}, [],
        ),
        (  # a label and an overview with levels of their own, before the scan
            [("Label", 800, 600, 3), ("a #2", 400, 300), ("2x", 900, 400, 3.4), ("a #4", 450, 200),
             ("20x_01", 4000, 3000, 0.3), ("a #6", 2000, 1500)],
            {4: [5]}, ["2x"],
        ),
        (  # no calibration
            [("Series 1", 900, 600), ("Series 2", 300, 200), ("Series 3", 400, 460)],
            {0: [1]}, ["Series 3"],
        ),
        ([("Series 1", 900, 600), ("Series 2", 500, 460)], {0: [], 1: []}, []),
        ([("a #1", 900, 600, 1), ("a #2", 450, 306, 1)], {0: [], 1: []}, []),
        ([("left", 900, 600, 1), ("right", 450, 300)], {0: [], 1: []}, []),
    ],
)  # fmt: skip
def test_levels_and_labels_are_told_from_further_scenes(images, expected, guessed):
    images = [image(*values) for values in images]
    tissue, names = find_tissue(images, flattened=True)
    found = {images.index(t.image): [images.index(level) for level in t.levels] for t in tissue}
    assert (found, names) == (expected, guessed)
