"""The frozen values that every other layer passes around."""

from slide_sequencer.model import edits
from slide_sequencer.model.arrangement import Arrangement, HandPose, Join, join_of
from slide_sequencer.model.by_hand import Landmark, Placement, Reference
from slide_sequencer.model.channels import Channel
from slide_sequencer.model.constraints import Constraints
from slide_sequencer.model.drawing import Coat, Drawing, Gap, Plane
from slide_sequencer.model.looks import Look
from slide_sequencer.model.mask import MaskEdit, MaskSettings
from slide_sequencer.model.part import Part
from slide_sequencer.model.pose import Pose
from slide_sequencer.model.result import Fit, Inputs, JoinScore, Move, Result, Run, Settings
from slide_sequencer.model.section import Array, Pixels, Region, Section, SectionId, Series
from slide_sequencer.model.transform import Transform
from slide_sequencer.model.warp import Warp
from slide_sequencer.model.work import Cancelled, InputError, Progress, Work

__all__ = [
    "Arrangement",
    "Array",
    "Cancelled",
    "Channel",
    "Coat",
    "Constraints",
    "Drawing",
    "Fit",
    "Gap",
    "HandPose",
    "InputError",
    "Inputs",
    "Join",
    "JoinScore",
    "Landmark",
    "Look",
    "MaskEdit",
    "MaskSettings",
    "Move",
    "Part",
    "Pixels",
    "Placement",
    "Plane",
    "Pose",
    "Progress",
    "Reference",
    "Region",
    "Result",
    "Run",
    "Section",
    "SectionId",
    "Series",
    "Settings",
    "Transform",
    "Warp",
    "Work",
    "edits",
    "join_of",
]
