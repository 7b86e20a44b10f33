"""Tell a study, whose subfolders are series, from one series that is spread over subfolders."""

import re
from contextlib import suppress
from pathlib import Path

from natsort import natsorted, ns

from slide_sequencer.model import InputError, Work
from slide_sequencer.readers.channels import source_files
from slide_sequencer.readers.files import is_export, is_folder, is_hidden, list_images, listing
from slide_sequencer.readers.series import read_series

#: A subfolder with fewer images is taken for a slide, and not for a series.
LEAST_SECTIONS = 4
#: This many files of each subfolder tell whether the subfolders are channels.
SAMPLED = 8
#: Folders whose names differ only in this hold the slides of one series.
_SLIDE = re.compile(r"slide[-_ .#]*(\d+[a-z]?|[a-z])(?![a-z])(?<!slides)", re.IGNORECASE)


class SeveralSeries(InputError):
    """Each subfolder of `parent` could be a series, and only the user knows whether it is."""

    def __init__(self, parent: Path, folders: list[Path]) -> None:
        super().__init__(parent, folders)
        self.parent, self.folders = parent, folders

    def __str__(self) -> str:
        return (
            f"{self.parent.name} has {len(self.folders)} subfolders that could each be a series: "
            f"{listing(self.folders)}. If they are, order them with --each (order_each in Python). "
            "If they hold one series, add --together (together=True)."
        )


def subfolders(parent: Path) -> list[Path]:
    """Return the folders in a folder, in natural order, without hidden ones and our exports.

    Raises
    ------
    InputError
        If it is no folder that can be read.
    """
    try:
        found = [p for p in parent.iterdir() if is_folder(p) and not (is_hidden(p) or is_export(p))]
    except OSError as error:
        raise InputError(f"{parent} cannot be read as a folder: {error.strerror}.") from error
    return natsorted(found, key=lambda folder: folder.name, alg=ns.IGNORECASE)


def check_one_series(parent: Path, *, work: Work | None = None) -> None:
    """Raise `SeveralSeries` unless a folder's subfolders are slides, channels or too few."""
    if not is_folder(parent) or len(subfolders(parent)) < 2:
        return
    inside: dict[Path, list[Path]] = {}
    for image in list_images(parent):
        inside.setdefault(parent / image.relative_to(parent).parts[0], []).append(image)
    folders = [folder for folder, images in inside.items() if len(images) >= LEAST_SECTIONS]
    if len({_SLIDE.sub("/", folder.name) for folder in folders}) < 2:
        return
    with suppress(InputError):
        sample = [image for images in inside.values() for image in images[:SAMPLED]]
        for section in read_series(sample, work=work).sections:
            if len({file.relative_to(parent).parts[0] for file in source_files(section)}) > 1:
                return
    raise SeveralSeries(parent, folders)
