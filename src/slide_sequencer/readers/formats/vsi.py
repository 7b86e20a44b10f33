"""Olympus VSI, through slideio. The pixels lie in a folder beside the file."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
import slideio

from slide_sequencer.model import Array, InputError, Region
from slide_sequencer.readers.formats.metadata import is_associated, micrometres, stamp
from slide_sequencer.readers.pyramid import area
from slide_sequencer.readers.scene import RGB, Level, Reader, Scene, name_channels


class FileReader(Reader):
    """Each scanned area is a scene; the label and the overview are never read."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        folder = path.with_name(f"_{path.stem}_")
        self._slide = slide = slideio.open_slide(str(path), "VSI")
        tiles = sorted(folder.glob("*/*.ets"))
        scenes = map(slide.get_scene, range(slide.num_scenes))
        # A small snapshot lies in the file itself, but so does a preview, which has no scale.
        self._scenes = [
            scene
            for scene in scenes
            if not is_associated(scene.name) and (tiles or scene.resolution[0] > 0)
        ]
        if not self._scenes and not tiles:
            raise InputError(f"its pixels are missing; keep the folder {folder.name} beside it")
        if not self._scenes:
            raise InputError("it holds only a label or an overview, and no scan")
        self.linked = [folder] if tiles else []
        revision = " ".join(map(stamp, tiles))
        self.scenes = [_describe(scene, revision) for scene in self._scenes]

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        box = region[1].start, region[0].start, *area(region)[::-1]
        with self._lock:
            pixels = self._scenes[scene].read_block_from_level(
                level, box, slices=(frame, frame + 1), frames=(time, time + 1)
            )
        return np.reshape(pixels, (*area(region), -1))


def _describe(scene: Any, revision: str) -> Scene:
    sizes = [scene.get_zoom_level_info(level).size for level in range(scene.num_zoom_levels)]
    names = [scene.get_channel_name(index) for index in range(scene.num_channels)]
    dtype = scene.get_channel_data_type(0)
    # A colour camera is one named channel of three samples.
    colour = len(names) == 3 and len(set(filter(None, names))) <= 1
    width, height, spacing = (micrometres(s, "m") for s in (*scene.resolution, scene.z_resolution))
    return Scene(
        tuple(Level((size.height, size.width)) for size in sizes) or (Level(scene.size[::-1]),),
        dtype,
        RGB if colour else name_channels(len(names), [(name, None) for name in names]),
        frames=scene.num_z_slices,
        times=scene.num_t_frames,
        pixel_size=width,
        pixel_height=height,
        spacing=spacing,
        name=scene.name,
        revision=revision,
    )
