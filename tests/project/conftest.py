import numpy as np
import pytest
from PIL import Image

from slide_sequencer.model import Result
from slide_sequencer.project import Project
from slide_sequencer.readers import read_series


@pytest.fixture(scope="session")
def fill():
    """Write six small sections to a new folder."""

    def fill(folder):
        folder.mkdir()
        for number, image in enumerate(np.random.default_rng(0).integers(0, 255, (6, 16, 20))):
            Image.fromarray(image.astype(np.uint8)).save(folder / f"s{number}.png")
        return folder

    return fill


@pytest.fixture
def folder(fill, tmp_path):
    return fill(tmp_path / "brain")


@pytest.fixture
def project(folder):
    return Project(Result.as_read(read_series(folder)))
