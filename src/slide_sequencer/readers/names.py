"""Give the sections of a series names that tell them apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from slide_sequencer.model import Section, Series
from slide_sequencer.readers.limits import check_count
from slide_sequencer.readers.resolution import at_true_scales


def named_apart(sections: Iterable[Section], taken: Iterable[str] = ()) -> tuple[Section, ...]:
    """Lengthen names that are shared or `taken` by their folders or, failing that, a number."""
    sections, used = list(sections), set(taken)
    sharing = defaultdict(list)
    for section in sections:
        sharing[section.name].append(section)
    depths = {
        name: max(_folders_needed(group), name in used)
        for name, group in sharing.items()
        if len(group) > 1 or name in used
    }
    repeats: Counter[str] = Counter()
    named = []
    for section in sections:
        name = base = "/".join([*_folders(section, depths.get(section.name, 0)), section.name])
        while name in used:
            repeats[base] += 1
            name = f"{base} ({repeats[base] + 1})"
        used.add(name)
        named.append(section if name == section.name else replace(section, name=name))
    return tuple(named)


def _folders(section: Section, depth: int) -> tuple[str, ...]:
    return section.path.parent.parts[1:][-depth:] if section.path and depth else ()


def _folders_needed(sections: list[Section]) -> int:
    folders = {section.path.parent.parts[1:] for section in sections if section.path}
    depth = 0
    while len({parts[::-1][:depth] for parts in folders}) < len(folders):
        depth += 1
    return depth


def add_sections(series: Series, sections: Iterable[Section]) -> Series:
    """Return a series with more sections at its end, leaving out those that it already has."""
    new = {section.id: section for section in sections if section.id not in series.by_id}
    check_count(len(series) + len(new))
    added = named_apart(new.values(), taken=(section.name for section in series.sections))
    return replace(series, sections=tuple(at_true_scales(series.sections + added)))
