"""Sections that read their pixels from a file."""

import functools
import hashlib
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slide_sequencer.model import Array, InputError, Part, Region, Section
from slide_sequencer.readers.formats import open_reader
from slide_sequencer.readers.limits import check_scene
from slide_sequencer.readers.pyramid import Pyramid
from slide_sequencer.readers.scene import OUTPUT_MARK, Reader, Scene, name_channels
from slide_sequencer.readers.square import with_square_pixels

#: This many files keep their parsed header and, in some formats, a file handle.
OPEN_FILES = 32


@dataclass(frozen=True)
class Header:
    """What one file holds, or why it cannot be read. See `Reader` for the attributes."""

    path: Path
    stamp: str = ""
    scenes: tuple[Scene, ...] = ()
    paged: bool = False
    own_output: bool = False
    slide: str = ""
    problem: str = ""

    def sections(self, *, as_series: bool) -> list[Section]:
        """Return a section for each scene or, `as_series`, for each frame of a single scene."""
        if self.problem:
            return [unreadable(self.path, Part(), self.problem)]
        if len(self.scenes) > 1:
            key = "frame" if self.paged else "scene"
            return [self.section(**{key: index}) for index in range(len(self.scenes))]
        scene = self.scenes[0]
        if as_series and scene.frames > 1 and not scene.focus:
            return [self.section(frame=frame) for frame in range(scene.frames)]
        return [self.section()]

    def section(self, *, scene: int | None = None, frame: int | None = None) -> Section:
        """Return one frame of a scene or, without `frame`, all of them projected."""
        if self.problem:
            raise InputError(self.problem)
        part = Part(scene, frame)
        label = f"frame {frame}"
        if self.paged and scene is None:
            scene, frame = frame, None
        if scene is None and len(self.scenes) > 1:
            raise InputError(f"it holds {len(self.scenes)} images, and none was chosen")
        if (scene or 0) >= len(self.scenes):
            raise InputError(f"it has no {part}")
        found = self.scenes[scene or 0]
        if (frame or 0) >= found.frames:
            raise InputError(f"it has no {part}")
        if scene is not None and frame is None and not self.paged:
            label = found.name or f"scene {scene}"
        pixels = FilePixels(self.path, scene or 0, frame, found)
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
        )
        return with_square_pixels(section, found.pixel_height)


def read_header(path: Path) -> Header:
    """Find what a file holds, without reading its pixels."""
    try:
        with _explained():
            stamp = _stamp(path)
            reader = open_reader(path)
            if not reader.scenes:
                raise InputError("it holds no image")
            for scene in reader.scenes:
                check_scene(scene)
    except InputError as error:
        return Header(path, problem=str(error))
    own = reader.software.startswith(OUTPUT_MARK)
    return Header(path, stamp, tuple(map(_checked, reader.scenes)), reader.paged, own, reader.slide)


def _checked(scene: Scene) -> Scene:
    """Make a size that is zero, negative or not finite unknown."""
    sizes = {name: getattr(scene, name) for name in ("pixel_size", "pixel_height", "spacing")}
    wrong = [name for name, size in sizes.items() if size is not None and not 0 < size < math.inf]
    return replace(scene, **dict.fromkeys(wrong)) if wrong else scene  # type: ignore[arg-type]


@dataclass(frozen=True)
class FilePixels:
    """One frame of a scene in a file, or the projection of all. It holds no open file."""

    path: Path
    index: int
    frame: int | None
    scene: Scene

    def key(self, stamp: str) -> str:
        """Return the name of the pixels in one state of the file."""
        state = repr((str(self.path), stamp, self.scene.revision, self.index, self.frame))
        return hashlib.blake2b(state.encode(), digest_size=16).hexdigest()

    def read(self, level: int, region: Region) -> Array:
        with _explained(f"{self.path.name}: "):
            stamp = _stamp(self.path)
            source = functools.partial(self._project, stamp)
            return Pyramid(self.scene, source, self.key(stamp), lasting=True).read(level, region)

    def _project(self, stamp: str, level: int, region: Region) -> Array:
        reader = _reader(self.path, stamp, self.scene.revision, os.getpid())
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


@functools.lru_cache(maxsize=OPEN_FILES)
def _reader(path: Path, *state: object) -> Reader:
    """Open a file once for each of its states, and in each process."""
    return open_reader(path)


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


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
