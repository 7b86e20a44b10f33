"""A magicgui form for any solver's parameters."""

from typing import Any

from magicgui.widgets import Container, create_widget
from pydantic.fields import FieldInfo

from slide_sequencer.solvers.base import Parameters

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
    form: Container = Container(widgets=controls)
    form.margins = 0, 0, 0, 0
    return form


def _options(field: FieldInfo) -> dict[str, Any]:
    options: dict[str, Any] = {"tooltip": field.description}
    for rule in field.metadata:
        options |= {
            option: getattr(rule, bound) for bound, option in _BOUNDS if hasattr(rule, bound)
        }
    return options | {"step": STEP} if field.annotation is float else options


_BOUNDS = ("ge", "min"), ("le", "max")
