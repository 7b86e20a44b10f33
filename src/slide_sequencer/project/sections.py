"""Edits that change which sections a series has."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from slide_sequencer.model import Arrangement, InputError, Result, SectionId, Series, Work
from slide_sequencer.model.edits import with_order
from slide_sequencer.ordering import place
from slide_sequencer.readers import add_sections, read_series, source_files
from slide_sequencer.readers.channels import source_images


def add_slides(result: Result, paths: Sequence[str | Path], *, work: Work | None = None) -> Result:
    """Add late-found slides at their best places, and leave the rest as it is.

    They are split into regions if the series' slides were. Unreadable ones are set aside.

    Raises
    ------
    InputError
        If no image can be read, or all are in the series already.
    """
    series = result.series
    known = {file for section in series.sections for file in source_files(section)}
    found = read_series(list(paths), group_channels=series.is_grouped, whole_set=False, work=work)
    found = replace(
        found, sections=tuple(s for s in found.sections if known.isdisjoint(source_files(s)))
    )
    if not found.sections:
        raise InputError("These files are in the series already.")
    if series.is_split:
        from slide_sequencer.readers.split import split_series

        found, _ = split_series(found, work=work)
    grown = replace(add_sections(series, found.sections), notices=found.notices)
    new = [section for section in grown.sections if section.id not in series.by_id]
    aside = {**result.arrangement.aside, **{s.id: s.problem or "Added late" for s in new}}
    channel = grown.find_channel(result.channel_name)  # New slides can bring new channels.
    result = replace(
        result,
        series=grown,
        arrangement=replace(result.arrangement, aside=aside),
        settings=replace(result.settings, channel=channel),
    )
    return place(result, [section.id for section in new if not section.problem], work=work)


def can_regroup(series: Series) -> bool:
    """Whether `regroup_channels` applies: whole files that are grouped, or might be."""
    whole_files = None not in series.paths and not series.is_split
    return whole_files and (series.is_grouped or len(series.paths) > 1)


def regroup_channels(result: Result, *, work: Work | None = None) -> Result:
    """Make a section of each channel's file, or group such files again. The order is kept.

    Raises
    ------
    InputError
        If the names of the files show no channels to group.
    """
    old, arrangement = result.series, result.arrangement
    files = list(dict.fromkeys(file for s in old.sections for file in source_files(s)))
    series = read_series(files, group_channels=not old.is_grouped, name=old.name, work=work)
    if not old.is_grouped and not series.is_grouped:
        raise InputError("The names of these files show no channels to group.")
    series = replace(series, folders=old.folders)

    new_of = {image: section.id for section in series.sections for image in source_images(section)}
    aside = dict(Arrangement.as_read(series).aside)
    order: list[SectionId | None] = []
    seen = set(aside)

    def successors(section: SectionId) -> list[SectionId]:
        found = dict.fromkeys(new_of[i] for i in source_images(old.by_id[section]) if i in new_of)
        fresh = [successor for successor in found if successor not in seen]
        seen.update(fresh)
        return fresh

    for entry in (*arrangement.places, *arrangement.aside):
        fresh = successors(entry) if entry else []
        if entry and entry in arrangement.aside:
            aside |= dict.fromkeys(fresh, arrangement.aside[entry])
        if entry not in arrangement.aside or entry in arrangement.gaps:
            order += fresh if entry else [None]
    order += [section.id for section in series.sections if section.id not in seen]
    regrouped = with_order(Arrangement((), aside, orientation=arrangement.orientation), order)
    return Result(series, regrouped, replace(result.settings, channel=None))
