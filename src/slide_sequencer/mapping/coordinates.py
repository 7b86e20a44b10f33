"""Between the pixels of a section's file and those of the stack.

Points are ``(N, 2)`` arrays of x and y, with (0, 0) at the centre of the top left pixel.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from slide_sequencer.model import Array, Section, Transform
from slide_sequencer.readers import uncrop


@dataclass(frozen=True)
class FileMap:
    """Where the pixels of a section's file lie in a stack."""

    section: Section
    transform: Transform

    def forward(self, points: Array) -> Array:
        """Return where points of the file lie in the stack."""
        return self.transform.forward(_in_section(self.section, points)[:, ::-1])[:, ::-1]

    def inverse(self, points: Array) -> Array:
        """Return where points of the stack lie in the file."""
        corner = uncrop(self.section)[1][:2]
        in_slide = self.transform.inverse(points[:, ::-1])[:, ::-1] + corner
        return (in_slide + 0.5) / self.section.stretch[::-1] - 0.5


def holds(section: Section, points: Array, margin: float = 0) -> Array:
    """Return whether each point of a file lies on the section, or in a margin around its box."""
    own = _in_section(section, points) + 0.5
    inside: Array = np.asarray(
        ((own >= -margin) & (own < np.add(section.shape[::-1], margin))).all(axis=1)
    )
    _, (left, top, *_), outline = uncrop(section)
    if outline and not margin:
        polygon = np.subtract(outline, (left, top)).astype(np.float32)
        inside[inside] = [
            cv2.pointPolygonTest(polygon, point, False) >= 0 for point in own[inside].tolist()
        ]
    return inside


def _in_section(section: Section, points: Array) -> Array:
    return (points + 0.5) * section.stretch[::-1] - 0.5 - uncrop(section)[1][:2]
