import numpy as np
import pytest

from slide_sequencer.model import Result
from slide_sequencer.project import Project
from slide_sequencer.readers import read_series


@pytest.fixture(scope="session")
def fill(write_sections):
    """Write six small sections to a new folder."""
    images = np.random.default_rng(0).integers(0, 255, (6, 16, 20)).astype(np.uint8)
    return lambda folder: write_sections(folder, images)


@pytest.fixture
def folder(fill, tmp_path):
    return fill(tmp_path / "brain")


@pytest.fixture
def project(folder):
    return Project(Result.as_read(read_series(folder)))
