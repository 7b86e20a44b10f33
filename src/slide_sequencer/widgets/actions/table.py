"""The one table of actions, from which menus, buttons, tooltips and keys are made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from slide_sequencer.plugin.figure import Sight
from slide_sequencer.project.sections import can_regroup
from slide_sequencer.widgets import carrying, commands, manual
from slide_sequencer.widgets.actions import figure, gestures, prompts
from slide_sequencer.widgets.actions.gestures import chosen


@dataclass(frozen=True)
class Action:
    """One thing that the user can do.

    Attributes
    ----------
    run, enabled, checked
        Called with the `ReviewDock` in which the user acts, while a series is open.
    keys
        In Qt's notation; the first is the one shown. Ctrl is Command on a Mac.
    button
        A shorter text for a button.
    dock
        The dock that carries the action out, if only one can.
    reach
        Where the keys work besides the Strip and Compare: on the canvas, also in the plugin's
        other docks, or anywhere in the window.
    repeats
        Whether holding a key down repeats the action.
    """

    name: str
    text: str
    tip: str
    run: Callable[[Any], object]
    keys: tuple[str, ...] = ()
    button: str = ""
    enabled: Callable[[Any], object] | None = None
    checked: Callable[[Any], bool] | None = None
    dock: str = ""
    reach: Literal["", "canvas", "docks", "anywhere"] = ""
    repeats: bool = False


def _on_section(dock: Any) -> bool:
    return any(dock.project.arrangement.order[index] for index in chosen(dock.project))


def _on_one_section(dock: Any) -> bool:
    return len(chosen(dock.project)) == 1 and _on_section(dock)


def _can_step(dock: Any) -> bool:
    return bool(dock.joins.doubts or getattr(dock, "check", None))


def _turn(clockwise: float) -> Callable[[Any], None]:
    return lambda d: gestures.turn(d.project, clockwise, chosen(d.project), aligned=d.ALIGNED)


def _pin(end: str) -> Action:
    return Action(
        f"pin_{end}",
        f"Pin as {end}",
        f"Make this the {end} section, and keep it there in every run",
        lambda d: gestures.toggle_pin(d.project, end),
        enabled=_on_one_section,
        checked=lambda d: gestures.is_pinned(d.project, end),
    )


def _option(name: str, text: str, tip: str, *keys: str) -> Action:
    return Action(
        name,
        text,
        tip,
        lambda d: d.toggle(name),
        keys,
        checked=lambda d: name in d.options,
        dock="Strip",
    )


def _alignment(mode: str, tip: str) -> Action:
    return Action(
        f"align_{mode.lower()}",
        mode,
        tip,
        lambda d: d.set_alignment(mode),
        checked=lambda d: d.alignment == mode,
        dock="Strip",
    )


def _sight(name: str, text: str, tip: str, sight: Sight) -> Action:
    return Action(
        name,
        text,
        tip,
        lambda d: figure.of(d).look(sight),
        checked=lambda d: figure.of(d).sight is sight,
    )


def _switch(name: str, text: str, tip: str) -> Action:
    return Action(
        name,
        text,
        tip,
        lambda d: figure.toggle(d, name),
        checked=lambda d: getattr(figure.of(d).switches, name),
    )


def _command(name: str, text: str, tip: str, *keys: str, **more: Any) -> Action:
    return Action(name, text, tip, lambda d: getattr(commands, name)(d.viewer), keys, **more)


# fmt: off
#: The menus, each a list of groups that a line separates.
MENUS: dict[str, list[list[Action]]] = {
    "Series": [
        [
            _command("open_folder", "Open folder…", "Open a folder of section images"),
            _command("open_images", "Open images…", "Open chosen image files as one series"),
            _command("open_project", "Open project…", "Open a project file or an order table"),
            _command("open_study_folder", "Open study…", "List a folder's subfolders as series"),
        ],
        [
            _command("save", "Save", "Save the order, edits and drawings in a project file",
                     "Ctrl+Shift+S", reach="anywhere"),
            _command("save_as", "Save as…", "Save the work under another name"),
            _command("restore_autosave", "Restore unsaved work…",
                     "Go back to the edits that were kept automatically"),
        ],
        [
            _command("add_slides", "Add slides…",
                     "Place late-found slides without disturbing the rest"),
            _command("regroup_channels", "Group channel files",
                     "Whether files that differ only in their channel are one section",
                     enabled=lambda d: can_regroup(d.project.result.series),
                     checked=lambda d: d.project.result.series.is_grouped),
            Action("calibrate", "Thickness and pixel size…",
                   "Set the section thickness, the sampling interval and the pixel size",
                   lambda d: prompts.calibration(d, d.project)),
        ],
        [
            Action("open_marks", "Open points or outlines…",
                   "Show a table of points, or QuPath's GeoJSON, on the stack",
                   lambda d: carrying.open_marks(d.viewer)),
            Action("map_into_stack", "Map points or outlines into the stack…",
                   "Write a table of points, or QuPath's GeoJSON, in the stack's coordinates",
                   lambda d: carrying.map_into_stack(d.viewer)),
            Action("map_to_sections", "Map them back to the sections…",
                   "Write points or outlines of the stack in their images' own coordinates",
                   lambda d: carrying.map_to_sections(d.viewer)),
        ],
    ],
    "Edit": [
        [
            Action("undo", "Undo", "Take back the last edit",
                   lambda d: gestures.travel(d.project, d.project.undo),
                   ("Ctrl+Z",), enabled=lambda d: d.project.undo_label, reach="docks",
                   repeats=True),
            Action("redo", "Redo", "Make the undone edit again",
                   lambda d: gestures.travel(d.project, d.project.redo),
                   ("Ctrl+Shift+Z",), enabled=lambda d: d.project.redo_label, reach="docks",
                   repeats=True),
        ],
        [
            Action("earlier", "Move earlier", "Move the selection one place to the left",
                   lambda d: gestures.nudge(d.project, -1), ("Ctrl+Left",), reach="docks",
                   repeats=True),
            Action("later", "Move later", "Move the selection one place to the right",
                   lambda d: gestures.nudge(d.project, 1), ("Ctrl+Right",), reach="docks",
                   repeats=True),
            Action("move_to", "Move to position…", "Move the selection to a position by number",
                   lambda d: prompts.position(d, d.project), ("J",)),
            Action("reverse", "Reverse selection", "Reverse the order of the selected sections",
                   lambda d: gestures.reverse(d.project), ("R",), "Reverse",
                   enabled=lambda d: len(d.project.selection) > 1, reach="docks"),
        ],
        [
            Action("set_aside", "Set aside",
                   "Move the selected sections to the tray, leaving gaps; remove selected gaps",
                   lambda d: gestures.set_aside(d.project, chosen(d.project)),
                   ("Del", "Backspace")),
            Action("bring_back", "Bring back",
                   "Put the sections selected in the tray into their gaps, or where they fit best",
                   lambda d: d.bring_back(), enabled=lambda d: d.tray.chosen(), dock="Strip"),
            Action("insert_gap", "Insert gap",
                   "Insert a blank plane after this section, for one that was lost",
                   lambda d: gestures.insert_gap(d.project), ("G",), "Gap", reach="docks"),
            Action("set_stain", "Set stain…", "Correct the stain of the selected sections",
                   lambda d: prompts.stain(d, d.project), enabled=_on_section),
        ],
        [
            Action("reverse_all", "Reverse series", "Reverse the order of all sections",
                   lambda d: gestures.reverse_all(d.project), ("Shift+R",)),
            Action("sort", "Sort by name", "Order all sections by name, with 2 before 10",
                   lambda d: gestures.sort_by_name(d.project)),
        ],
    ],
    "Review": [
        [
            Action("next_doubt", "Next doubt", "Go to the next join that deserves a look",
                   lambda d: d.go_to_doubt(forwards=True), ("N",), "›",
                   enabled=_can_step, reach="docks", repeats=True),
            Action("previous_doubt", "Previous doubt",
                   "Go to the previous join that deserves a look",
                   lambda d: d.go_to_doubt(forwards=False), ("P", "Shift+N"), "‹",
                   enabled=_can_step, reach="docks", repeats=True),
            Action("accept", "Confirm and go on",
                   "Confirm the join or take the repair in Compare, and go to the next doubt",
                   lambda d: d.accept(), ("Return", "Enter"), "Confirm and go on  ↵",
                   enabled=lambda d: d.joins.after, reach="canvas"),
            Action("next_repair", "Preview next repair",
                   "Show what the next repair on Compare's list would do",
                   lambda d: d.offers.step(1), ("O",), dock="Compare"),
            Action("reject", "Reject proposed change",
                   "Drop the change of Check my order that Compare shows",
                   lambda d: d.reject(), ("X",), "Reject",
                   enabled=lambda d: d.check and d.offers.repair, dock="Compare"),
            Action("accept_all", "Accept all proposed changes",
                   "Make the changes of Check my order that you have not rejected",
                   lambda d: d.accept_all(), button="Accept all",
                   enabled=lambda d: d.check, dock="Compare"),
        ],
        [
            Action("confirm", "Confirmed",
                   "Confirm or release the join in view, or all within the selection; "
                   "every run keeps confirmed joins",
                   lambda d: gestures.toggle_confirmed(d.project, d.joins), ("K",),
                   enabled=lambda d: d.joins.after,
                   checked=lambda d: gestures.is_confirmed(d.project, d.joins), reach="canvas"),
            _pin("first"),
            _pin("last"),
        ],
        [
            Action("select_block", "Select block",
                   "Select the sections between the doubtful joins on either side",
                   lambda d: gestures.select_block(d.project, d.joins), ("B",), reach="docks"),
            Action("select_all", "Select all", "Select the whole series",
                   lambda d: gestures.select_all(d.project), ("Ctrl+A",)),
            Action("find", "Find by name", "Go to a section by a part of its name",
                   lambda d: d.bar.find_box.begin(), ("Ctrl+F",), dock="Strip", reach="docks"),
        ],
    ],
    "Pose": [
        [
            Action("by_hand", "Align by hand",
                   "Drag, turn and scale this section over its neighbours, or place landmarks",
                   lambda d: d.toggle_by_hand(), ("H",), "By hand",
                   checked=lambda d: d.is_by_hand,
                   dock="Strip", reach="docks"),
            Action("lock", "Lock as reference",
                   "Keep this section as it lies, never moved or bent, and lay the others on it",
                   lambda d: gestures.toggle_lock(d.project, aligned=d.ALIGNED), ("L",),
                   enabled=_on_one_section, checked=lambda d: gestures.is_locked(d.project)),
        ],
        [
            Action("mirror", "Mirror", "Turn the selected sections over, left to right",
                   lambda d: gestures.mirror(d.project, chosen(d.project), aligned=d.ALIGNED),
                   ("M",), enabled=_on_section, reach="docks"),
            Action("turn_right", "Turn right", "Turn the selected sections 90° clockwise",
                   _turn(90), ("T",), enabled=_on_section, reach="docks"),
            Action("turn_left", "Turn left", "Turn the selected sections 90° anticlockwise",
                   _turn(-90), ("Shift+T",), enabled=_on_section, reach="docks"),
            Action("turn_by", "Turn by…", "Turn the selected sections by any angle",
                   lambda d: prompts.angle(d, lambda degrees: _turn(degrees)(d)),
                   enabled=_on_section),
            Action("reset_pose", "Reset pose",
                   "Forget how you moved, turned, flipped or locked the selected sections",
                   lambda d: gestures.reset_pose(d.project, chosen(d.project)),
                   enabled=_on_section),
        ],
        [
            Action("mirror_all", "Mirror all", "Turn the whole stack over, left to right",
                   lambda d: gestures.mirror(d.project, None)),
            Action("turn_all", "Turn all right", "Turn the whole stack 90° clockwise",
                   lambda d: gestures.turn(d.project, 90, None)),
            Action("turn_all_by", "Turn all by…", "Turn the whole stack by any angle",
                   lambda d: prompts.angle(d, lambda by: gestures.turn(d.project, by, None))),
            Action("reset_all", "Reset all poses", "Forget all poses set by hand",
                   lambda d: gestures.reset_pose(d.project, None)),
        ],
    ],
    "View": [
        [
            _option("as_scanned", "Thumbnails as scanned",
                    "Show the thumbnails without any alignment, flip or turn"),
        ],
        [
            Action("zoom_in", "Zoom in", "Enlarge the thumbnails, or the two in Compare",
                   lambda d: d.zoom(1), ("+", "="), "+", repeats=True),
            Action("zoom_out", "Zoom out", "Shrink the thumbnails, or the two in Compare",
                   lambda d: d.zoom(-1), ("-",), "−", repeats=True),
            _option("grid", "Grid", "Wrap the strip into rows", "W"),
            _option("side_view", "Side view",
                    "Cut through the aligned stack, where a misplaced section shows as a line",
                    "S"),
            _option("cut_across", "Cut from left to right",
                    "Cut the side view along the rows of the sections, not from top to bottom"),
        ],
        [
            Action("next_mode", "Next comparison",
                   "Switch Compare between side by side, overlay and flicker",
                   lambda d: d.next_mode(), ("F",), dock="Compare", reach="docks"),
            Action("large", "Compare on the canvas",
                   "Show Compare's pictures large, in place of the canvas, or give it back",
                   lambda d: d.pictures.set_large(not d.pictures.is_large), ("C",), "Large",
                   checked=lambda d: d.pictures.is_large, dock="Compare"),
        ],
    ],
    "Aligned": [
        [
            _alignment("Off", "Show and export the sections as they were scanned"),
            _alignment("Rigid", "Turn and shift each section onto its neighbours, face up"),
            _alignment("Elastic", "Also bend each section, to undo what mounting did to it"),
        ],
        [
            Action("aligned", "Switch on or off", "Switch between Off and the last alignment",
                   lambda d: d.toggle_aligned(), ("A",), dock="Strip", reach="docks"),
            Action("worst_fit", "Next worst fit",
                   "Go through the joins by their fit error, the largest first",
                   lambda d: d.go_to_worst_fit(), ("E",), "Worst ›",
                   enabled=lambda d: d.joins.worst_fits, dock="Strip", reach="docks"),
        ],
    ],
    "3-D": [
        [
            _sight("sections", "Sections", "Show one section at a time", Sight.SECTIONS),
            _sight("volume", "3-D view", "Show the whole specimen", Sight.VOLUME),
            _sight("cut_down", "Vertical cut",
                   "Cut down through every section; the slider moves the cut", Sight.CUT_DOWN),
            _sight("cut_level", "Horizontal cut",
                   "Cut across every section; the slider moves the cut", Sight.CUT_ACROSS),
        ],
        [
            _switch("tissue_only", "Tissue only", "Hide glass, dust, ink and padding"),
            _switch("even", "Even staining", "Remove the jumps in staining between sections"),
            Action("one_stain", "One stain…", "Show only the sections of one stain",
                   lambda d: prompts.one_stain(d, figure.of(d), d.project.result.stain_names),
                   enabled=lambda d: len(d.project.result.stain_names) > 1,
                   checked=lambda d: figure.of(d).stain is not None),
        ],
        [
            Action("tissue_surface", "Surface of the tissue",
                   "Add the tissue's surface as a layer, with its volume",
                   lambda d: figure.add_surfaces(d, labels=False)),
            Action("label_surfaces", "Surfaces of the labels",
                   "Add the surface of each painted label, with its volume",
                   lambda d: figure.add_surfaces(d, labels=True),
                   enabled=lambda d: figure.of(d).surfaces.painted),
            Action("save_surface", "Save surface…", "Save the selected surface as STL, PLY or OBJ",
                   figure.save_surface, enabled=figure.selected_surface),
        ],
    ],
    "Help": [
        [
            Action("manual", "Manual", "Open the manual, which needs no network",
                   manual.show_manual, ("F1",)),
            Action("keys", "Keys", "List every action with its keys",
                   lambda d: manual.show_manual(d, manual.KEYS)),
        ],
    ],
}
# fmt: on

ACTIONS = {action.name: action for menu in MENUS.values() for group in menu for action in group}

#: The menu of a right click on a section.
CONTEXT_MENU = [
    [ACTIONS[name] for name in group.split()]
    for group in (
        "move_to select_block reverse",
        "by_hand lock mirror turn_right turn_left reset_pose",
        "confirm pin_first pin_last",
        "insert_gap set_aside set_stain",
    )
]
