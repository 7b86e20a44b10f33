"""Sections that read their pixels from a file."""

import functools
import hashlib
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slide_sequencer.model import Array, InputError, Part, Region, Section
from slide_sequencer.readers.formats import CONVERT, open_reader
from slide_sequencer.readers.formats.metadata import stamp as stamp_of
from slide_sequencer.readers.handles import Handle, handle_of
from slide_sequencer.readers.limits import check_scene
from slide_sequencer.readers.pyramid import Pyramid
from slide_sequencer.readers.scene import OUTPUT_MARK, Scene, name_channels
from slide_sequencer.readers.square import with_square_pixels

#: How the libraries say that a file is sound, but of a kind that they do not read.
_UNSUPPORTED = re.compile(r"unsupported|not (supported|implemented)|unrecognised mode", re.I)


@dataclass(frozen=True)
class Header:
    """What one file holds, or why it cannot be read. See `Reader` for the attributes."""

    path: Path
    stamp: str = ""
    scenes: tuple[Scene, ...] = ()
    paged: bool = False
    own_output: bool = False
    slide: str = ""
    linked: tuple[Path, ...] = ()
    left_out: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    problem: str = ""

    @property
    def _own_count(self) -> int:
        return sum(not scene.entire for scene in self.scenes)

    def sections(self, *, as_series: bool, entire: bool = False) -> list[Section]:
        """Return a section for each scene or, `as_series`, for each frame of a single scene.

        A stack that is spread over files gives its frames here. If it is wanted `entire`, its
        first file gives it projected, and the others give nothing.
        """
        if self.problem:
            return [unreadable(self.path, Part(), self.problem)]
        sections = []
        for index, scene in enumerate(self.scenes):
            if scene.stack and scene.entire != entire:
                continue
            alone = self._own_count == 1 and not scene.entire
            number = None if alone else index
            framed = (alone and as_series and not scene.focus) or (scene.stack and not entire)
            if framed and scene.frames > 1:
                sections += [self.section(scene=number, frame=z) for z in range(scene.frames)]
            else:
                sections.append(self.section(**{"frame" if self.paged else "scene": number}))
        return sections

    def scene_of(self, part: Part) -> Scene:
        """Return the scene that one of the file's sections is from."""
        return self.scenes[(part.frame if self.paged and part.scene is None else part.scene) or 0]

    def section(self, *, scene: int | None = None, frame: int | None = None) -> Section:
        """Return one frame of a scene or, without `frame`, all of them projected."""
        if self.problem:
            raise InputError(self.problem)
        if not self.scenes:
            raise InputError("it is only a slide's label, preview or reduced copy")
        part = Part(scene, frame)
        label = f"frame {frame}"
        if self.paged and scene is None:
            scene, frame = frame, None
        if scene is None and self._own_count > 1:
            raise InputError(f"it holds {self._own_count} images, and none was chosen")
        if (scene or 0) >= len(self.scenes):
            raise InputError(f"it has no {part}")
        found = self.scenes[scene or 0]
        if (frame or 0) >= found.frames:
            raise InputError(f"it has no {part}")
        if scene is not None and frame is None and not self.paged:
            label = found.name or f"scene {scene}"
        pixels = FilePixels(handle_of(self.path), scene or 0, frame, found)
        section = Section(
            id=part.identity(self.path),
            name=f"{self.path.name} [{label}]" if part else self.path.name,
            shape=found.shape,
            dtype=found.dtype,
            channels=found.channels,
            rgb=found.rgb,
            content=pixels.key(self.stamp),
            pixels=pixels,
            path=self.path,
            part=part,
            pixel_size=found.pixel_size,
            dpi=found.dpi,
        )
        return with_square_pixels(section, found.pixel_height)


def read_header(path: Path) -> Header:
    """Find what a file holds, without reading its pixels."""
    try:
        with _explained():
            stamp = stamp_of(path)
            reader = open_reader(path)
            if not reader.scenes and reader.left_out:
                raise InputError(f"its images are not supported: {', '.join(reader.left_out)}")
            if not (reader.scenes or reader.linked):
                raise InputError("it holds no image")
            for scene in reader.scenes:
                check_scene(scene)
    except InputError as error:
        return Header(path, problem=str(error))
    return Header(
        path,
        stamp,
        tuple(map(_checked, reader.scenes)),
        reader.paged,
        reader.software.startswith(OUTPUT_MARK),
        reader.slide,
        tuple(reader.linked),
        tuple(reader.left_out),
        tuple(reader.missing),
    )


def _checked(scene: Scene) -> Scene:
    """Make a size that is zero, negative or not finite unknown."""
    sizes = {name: getattr(scene, name) for name in ("pixel_size", "pixel_height", "spacing")}
    wrong = [name for name, size in sizes.items() if size is not None and not 0 < size < math.inf]
    return replace(scene, **dict.fromkeys(wrong)) if wrong else scene  # type: ignore[arg-type]


@dataclass(frozen=True)
class FilePixels:
    """One frame of a scene in a file, or the projection of all."""

    file: Handle
    index: int
    frame: int | None
    scene: Scene

    def key(self, stamp: str) -> str:
        """Return the name of the pixels in one state of the file."""
        state = repr((str(self.file.path), stamp, self.scene.revision, self.index, self.frame))
        return hashlib.blake2b(state.encode(), digest_size=16).hexdigest()

    def read(self, level: int, region: Region) -> Array:
        with _explained(f"{self.file.path.name}: "):
            stamp = stamp_of(self.file.path)
            source = functools.partial(self._project, stamp)
            return Pyramid(self.scene, source, self.key(stamp), lasting=True).read(level, region)

    def color_profile(self) -> bytes | None:
        """Return the ICC profile that the file holds for the scene, if any."""
        with _explained(f"{self.file.path.name}: "):
            reader = self.file.reader(stamp_of(self.file.path), self.scene.revision)
            return reader.color_profile(self.index)

    def _project(self, stamp: str, level: int, region: Region) -> Array:
        reader = self.file.reader(stamp, self.scene.revision)
        if self.index >= len(reader.scenes) or (
            _layout(reader.scenes[self.index]) != _layout(self.scene)
        ):
            raise InputError("it has changed in size or type since it was opened; open it again")
        frames = range(self.scene.frames) if self.frame is None else [self.frame]
        planes = (
            reader.read(self.index, frame, time, level, region)
            for frame in frames
            for time in range(self.scene.times)
        )
        # The plane in focus is the darkest in a colour image, and the brightest in fluorescence.
        image = functools.reduce(np.fmin if self.scene.rgb else np.fmax, planes)
        return np.ascontiguousarray(image, self.scene.dtype)


def _layout(scene: Scene) -> object:
    return scene.levels, scene.dtype, len(scene.channels), scene.alpha, scene.frames, scene.times


@contextmanager
def _explained(prefix: str = "") -> Iterator[None]:
    """Turn whatever a format's library raises into a message for the user."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}{error}") from error
    except FileNotFoundError as error:
        raise InputError(f"{prefix}the file is missing") from error
    except MemoryError as error:
        raise InputError(f"{prefix}there is not enough memory to read it") from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        if isinstance(error, NotImplementedError | ImportError) or _UNSUPPORTED.search(cause):
            message = f"{prefix}this kind of file is not supported ({cause}); {CONVERT}"
            raise InputError(message) from error
        state = "cannot be read" if getattr(error, "errno", None) else "is damaged or incomplete"
        raise InputError(f"{prefix}the file {state} ({cause})") from error


@dataclass(frozen=True)
class _NoPixels:
    message: str

    def read(self, level: int, region: Region) -> Array:
        raise InputError(self.message)


def unreadable(path: Path, part: Part, problem: str) -> Section:
    """Return the section that stands in for one that cannot be read."""
    identity = part.identity(path)
    return Section(
        id=identity,
        name=path.name,
        shape=(1, 1),
        dtype=np.dtype(np.uint8),
        channels=name_channels(1),
        rgb=False,
        content=identity,
        pixels=_NoPixels(f"{path.name}: {problem}"),
        path=path,
        part=part,
        problem=problem,
    )
