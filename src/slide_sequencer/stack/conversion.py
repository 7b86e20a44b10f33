"""Bring sections of different types and channels into one array, without changing a value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slide_sequencer.model import Array, Channel, Section
from slide_sequencer.model.channels import channel_places, common_channels


@dataclass(frozen=True)
class PixelType:
    """The type and channels that hold the pixels of several sections. See `Stack`."""

    dtype: np.dtype
    channels: tuple[Channel, ...]
    rgb: bool

    @classmethod
    def of(cls, sections: Sequence[Section]) -> "PixelType":
        """Return the narrowest that holds these sections. Their order sets that of the channels."""
        dtype = np.result_type(np.bool_, *{s.dtype for s in sections}).newbyteorder("=")
        dtype = np.dtype({"bool": "uint8", "float16": "float32"}.get(dtype.name, dtype.name))
        colour = next((section for section in sections if section.rgb), None)
        if colour and len(common_channels(s.channels for s in sections if not s.rgb)) <= 1:
            return cls(dtype, colour.channels, True)
        return cls(dtype, common_channels(s.channels for s in sections) or (Channel(""),), False)

    def places(self, section: Section) -> list[int]:
        """Return where each of a section's channels lies among `channels`."""
        if self.rgb:
            return list(range(len(section.channels)))
        return [p for p in channel_places(section.channels, self.channels) if p is not None]

    def convert(self, section: Section, values: Array) -> Array:
        """Return values whose last axis is a section's channels in this type and its channels."""
        values = values.astype(self.dtype, copy=False)
        if self.rgb:
            return values if section.rgb else np.repeat(values, 3, axis=-1)
        places = self.places(section)
        if places == list(range(len(self.channels))):
            return values
        converted = np.zeros((*values.shape[:-1], len(self.channels)), self.dtype)
        converted[..., places] = values
        return converted
