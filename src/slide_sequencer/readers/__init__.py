"""Files and arrays to sections."""

from slide_sequencer.readers.channels import channel_files, is_grouped, source_files
from slide_sequencer.readers.display import (
    channel_colors,
    display_range,
    picture,
    preview,
    thumbnail,
)
from slide_sequencer.readers.files import (
    EXPORT_RECORD,
    FOLDER_RECORD,
    is_readable,
    list_images,
    listing,
)
from slide_sequencer.readers.formats import SUFFIXES
from slide_sequencer.readers.limits import MAX_SECTIONS
from slide_sequencer.readers.names import add_sections
from slide_sequencer.readers.regions import crop, crop_to, uncrop
from slide_sequencer.readers.resample import resize
from slide_sequencer.readers.scene import OUTPUT_MARK
from slide_sequencer.readers.series import close_files, linked_files, read_series, reopen

__all__ = [
    "EXPORT_RECORD",
    "FOLDER_RECORD",
    "MAX_SECTIONS",
    "OUTPUT_MARK",
    "SUFFIXES",
    "add_sections",
    "channel_colors",
    "channel_files",
    "close_files",
    "crop",
    "crop_to",
    "display_range",
    "is_grouped",
    "is_readable",
    "linked_files",
    "list_images",
    "listing",
    "picture",
    "preview",
    "read_series",
    "reopen",
    "resize",
    "source_files",
    "thumbnail",
    "uncrop",
]
