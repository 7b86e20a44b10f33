"""A magicgui form for any solver's parameters."""

from functools import partial
from typing import Any

from magicgui.widgets import Container, create_widget
from pydantic.fields import FieldInfo
from qtpy.QtWidgets import QVBoxLayout, QWidget

from slide_sequencer.solvers.base import AUTOMATIC, Parameters, Solver
from slide_sequencer.widgets.buttons import button

#: The arrows of a control for real numbers step by this much.
STEP = 0.05


def parameter_form(parameters: type[Parameters]) -> Container:
    """Return one control for each field, named as the field; ``asdict()`` gives the values."""
    controls = [
        create_widget(
            field.default, field.annotation, name=name, label=field.title, options=_options(field)
        )
        for name, field in parameters.model_fields.items()
    ]
    for control, field in zip(controls, parameters.model_fields.values(), strict=True):
        if field.json_schema_extra == AUTOMATIC:
            control.native.setSpecialValueText("Automatic")
    form: Container = Container(widgets=controls)
    form.margins = 0, 0, 0, 0
    return form


def preset_buttons(solver: Solver, form: Container) -> QWidget:
    """Return a button for each preset, and one for the defaults, which fill the solver's form."""
    buttons = QWidget()
    layout = QVBoxLayout(buttons)
    layout.setContentsMargins(0, 0, 0, 0)
    for name, values in {**solver.presets, "Defaults": {}}.items():
        fill = partial(form.update, solver.parameters(**values).model_dump())
        layout.addWidget(button(name, "Fill in these settings", fill))
    return buttons


def _options(field: FieldInfo) -> dict[str, Any]:
    options: dict[str, Any] = {"tooltip": field.description}
    for rule in field.metadata:
        options |= {
            option: getattr(rule, bound) for bound, option in _BOUNDS if hasattr(rule, bound)
        }
    return options | {"step": STEP} if field.annotation is float else options


_BOUNDS = ("ge", "min"), ("le", "max")
