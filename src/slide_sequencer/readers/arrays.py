"""Sections from arrays in memory, or from lazy ones."""

import hashlib
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from slide_sequencer.model import Array, InputError, Part, Region, Section, Series
from slide_sequencer.readers.limits import check_count, check_scene
from slide_sequencer.readers.names import named_apart
from slide_sequencer.readers.pyramid import Pyramid
from slide_sequencer.readers.scene import RGB, Level, Scene, name_channels
from slide_sequencer.readers.square import with_square_pixels


def read_arrays(
    source: Any,
    *,
    name: str,
    names: Sequence[str] | None = None,
    rgb: bool | None = None,
    channel_axis: int | None = None,
    multiscale: bool = False,
    pixel_size: float | Sequence[float | None] | None = None,
    pixel_height: float | None = None,
    spacing: float | None = None,
) -> Series:
    """Take arrays as a series, without copying them or computing lazy ones.

    Parameters
    ----------
    source
        One array with a section at each index of its first axis, or a list of one array each.
    names
        One for each section; by default, their numbers from 1.
    rgb
        Whether the last axis is colour, with or without opacity. By default it is if it is
        3 long or, in 8 bits, 4 long.
    channel_axis
        The axis of the array, or of each array in the list, that holds channels. By default
        it is the shorter of the axes before and after the rows and columns.
    multiscale
        Whether `source` lists the levels of one stack, finest first, instead of sections.
    pixel_size, spacing
        Micrometres per pixel, for all sections or for each, and between sections.
    pixel_height
        Micrometres along y, where pixels are not square.

    Raises
    ------
    InputError
        If the arrays are not a series of images.
    """
    if isinstance(source, list) and not multiscale:
        arrays = [item if hasattr(item, "shape") else np.asarray(item) for item in source]
        check_count(len(arrays))
        planes = [_Plane((a,), None, *_axes(a, 0, rgb, channel_axis, name)) for a in arrays]
    else:
        levels = tuple(source) if multiscale else (source,)
        axes = _axes(levels[0], 1, rgb, channel_axis, name)
        stack_axis = int(axes[0] == 0)
        check_count(count := levels[0].shape[stack_axis])
        levels = tuple(level for level in levels if level.shape[stack_axis] == count)
        planes = [_Plane(levels, index, *axes) for index in range(count)]
    if not planes:
        raise InputError(f"{name} holds no section.")
    names = [str(i + 1) for i in range(len(planes))] if names is None else list(names)
    sizes: Any = pixel_size if np.ndim(pixel_size) else [pixel_size] * len(planes)  # type: ignore[arg-type]
    for given, what in ((names, "names"), (sizes, "pixel sizes")):
        if len(given) != len(planes):
            raise InputError(f"{name} has {len(planes)} sections, but {len(given)} {what}.")
    if any(size is not None and not 0 < size < np.inf for size in (*sizes, pixel_height, spacing)):
        raise InputError(f"The pixel size and spacing of {name} must be greater than zero.")
    sections = [
        _section(plane, f"{name}#frame={index}", index, str(label), size)
        for index, (plane, label, size) in enumerate(zip(planes, names, sizes, strict=True))
    ]
    sections = [with_square_pixels(section, pixel_height) for section in sections]
    return Series(name, named_apart(sections), spacing)


def _axes(
    array: Any, leading: int, rgb: bool | None, channel_axis: int | None, name: str
) -> tuple[int | None, bool]:
    """Return an array's channel axis, if any, and whether that is colour."""
    shape = tuple(getattr(array, "shape", ()))
    plain = leading + 2
    if channel_axis is None and len(shape) == plain + 1:
        first = not rgb and shape[leading] < min(shape[-2:]) and shape[-1] not in (3, 4)
        channel_axis = leading if first else -1
        if rgb is None:
            rgb = shape[-1] == 3 or (shape[-1] == 4 and array.dtype == np.uint8)
    # Nobody has a stack of sections that are three or four pixels wide.
    one_picture = leading and len(shape) == 3 and shape[-1] in (3, 4) and rgb is not False
    if one_picture or (leading and len(shape) == 2):
        raise InputError(f"{name} is a single image, not a series of sections.")
    if channel_axis is None and len(shape) == plain and not rgb:
        return None, False
    if channel_axis is None or len(shape) != plain + 1 or not -plain - 1 <= channel_axis <= plain:
        expected = "sections, rows, columns" if leading else "rows, columns"
        raise InputError(
            f"{name} has the shape {shape}, not ({expected}) with or without channels."
        )
    channel_axis %= len(shape)
    count = shape[channel_axis]
    if rgb and count not in (3, 4):
        raise InputError(f"{name} has {count} channels, so it is not RGB.")
    return channel_axis, bool(rgb)


@dataclass(frozen=True, eq=False)
class _Plane:
    """One section in the levels of a stack or, without an `index`, in an array of its own."""

    levels: tuple[Any, ...]
    index: int | None
    channel_axis: int | None
    rgb: bool

    def __call__(self, level: int, region: Region) -> Array:
        where: list[Any] = (
            [*region] if self.index is None else [slice(self.index, self.index + 1), *region]
        )
        if self.channel_axis is not None:
            where.insert(self.channel_axis, slice(None))
        image = np.asarray(self.levels[level][tuple(where)])
        image = (
            image[..., None]
            if self.channel_axis is None
            else np.moveaxis(image, self.channel_axis, -1)
        )
        image = image if self.index is None else image[0]
        if image.dtype == bool:
            return image * np.uint8(255)
        return np.ascontiguousarray(image, image.dtype.newbyteorder("="))

    def __reduce__(self) -> tuple[Any, ...]:
        """Send only this section of a NumPy stack to another process."""
        if self.index is None or not isinstance(self.levels[0], np.ndarray):
            return _Plane, (self.levels, self.index, self.channel_axis, self.rgb)
        everything = slice(None), slice(None)
        own = tuple(self(level, everything) for level in range(len(self.levels)))
        return _Plane, (own, None, 2, self.rgb)

    def scene(self) -> Scene:
        dtype = np.dtype(self.levels[0].dtype).newbyteorder("=")
        count = 1 if self.channel_axis is None else self.levels[0].shape[self.channel_axis]
        shapes = (
            [size for axis, size in enumerate(level.shape) if axis != self.channel_axis]
            for level in self.levels
        )
        return Scene(
            tuple(Level((int(shape[-2]), int(shape[-1]))) for shape in shapes),
            np.dtype(np.uint8) if dtype.kind == "b" else dtype,
            RGB if self.rgb else name_channels(count),
            alpha=self.rgb and count == 4,
        )


def _described(scene: Scene) -> str:
    """Return what is hashed besides the pixels. Project files store the key, so this is fixed."""
    return (
        f"Scene(levels={scene.levels}, dtype={scene.dtype!r}, channels={scene.channels}, "
        f"alpha={scene.alpha}, frames=1, times=1, focus=False, pixel_size=None, "
        "pixel_height=None, spacing=None, name='', revision='')"
    )


def _section(plane: _Plane, identity: str, index: int, name: str, size: float | None) -> Section:
    scene = plane.scene()
    try:
        check_scene(scene)
    except InputError as error:
        raise InputError(f"Section {name} cannot be used: {error}.") from error
    if type(plane.levels[0]) is np.ndarray:
        digest = hashlib.sha256(plane(0, (slice(None), slice(None))).data)
        digest.update(_described(scene).encode())
        content = digest.hexdigest()
    else:
        content = uuid.uuid4().hex
    return Section(
        id=identity,
        name=name,
        shape=scene.shape,
        dtype=scene.dtype,
        channels=scene.channels,
        rgb=scene.rgb,
        content=content,
        pixels=Pyramid(scene, plane, content),
        part=Part(frame=index),
        pixel_size=size and float(size),
    )
