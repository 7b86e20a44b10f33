"""The frozen values that every other layer passes around."""

from slide_sequencer.model.arrangement import Arrangement, HandPose, Join, join_of
from slide_sequencer.model.channels import Channel
from slide_sequencer.model.mask import MaskEdit, MaskSettings
from slide_sequencer.model.part import Part
from slide_sequencer.model.pose import Pose
from slide_sequencer.model.result import Inputs, JoinScore, Move, Result, Run, Settings
from slide_sequencer.model.section import Array, Pixels, Region, Section, SectionId, Series
from slide_sequencer.model.transform import Transform
from slide_sequencer.model.work import Cancelled, InputError, Progress, Work

__all__ = [
    "Arrangement",
    "Array",
    "Cancelled",
    "Channel",
    "HandPose",
    "InputError",
    "Inputs",
    "Join",
    "JoinScore",
    "MaskEdit",
    "MaskSettings",
    "Move",
    "Part",
    "Pixels",
    "Pose",
    "Progress",
    "Region",
    "Result",
    "Run",
    "Section",
    "SectionId",
    "Series",
    "Settings",
    "Transform",
    "Work",
    "join_of",
]
