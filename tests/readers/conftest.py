import numpy as np
import pytest
import tifffile
from PIL import Image

from slide_sequencer.readers import cache, read_series


@pytest.fixture
def noise():
    """Make arrays that differ from each other in every part."""
    rng = np.random.default_rng(0)
    return lambda *shape, dtype=np.uint8: rng.integers(0, 250, shape).astype(dtype)


@pytest.fixture
def smooth():
    """Make a colour picture that survives JPEG, and shows any shift, turn or swap of colours."""

    def make(rows, columns):
        y, x = np.ogrid[:rows, :columns]
        planes = (
            128 + 100 * np.sin(x / 23),
            128 + 100 * np.sin(y / 17),
            40 + (x + y) * 150 / (rows + columns),
        )
        return np.dstack(np.broadcast_arrays(*planes)).astype(np.uint8)

    return make


@pytest.fixture
def save(tmp_path, noise):
    """Write an image, by default small and grey, under a name in the test's folder."""

    def write(name, image=None, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        image = noise(12, 16) if image is None else image
        if isinstance(image, Image.Image):
            image.save(path, **options)
        elif path.suffix.lower() in (".png", ".jpg", ".bmp"):
            Image.fromarray(image).save(path, **options)
        else:
            tifffile.imwrite(path, image, **options)
        return path

    return write


@pytest.fixture
def only():
    """Open a file that must hold one section."""

    def open_one(path):
        (section,) = read_series(path).sections
        return section

    return open_one


@pytest.fixture
def forget():
    """Empty the memory caches, as a new start of the program does."""

    def clear():
        cache.reduced.clear()
        cache.decoded.clear()

    return clear
