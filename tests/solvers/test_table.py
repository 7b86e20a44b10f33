import subprocess
import sys

import pytest

from slide_sequencer.model import InputError
from slide_sequencer.solvers import DEFAULT_SOLVER, SOLVERS, get_solver


def test_the_table():
    main = [name for name in SOLVERS if not get_solver(name).advanced]
    assert main == [DEFAULT_SOLVER, "som", "hog-olp"]
    assert set(SOLVERS) - set(main) == {"tsp", "olo", "gw", "hc"}


@pytest.mark.parametrize("name", SOLVERS)
def test_each_parameter_is_explained(name):
    for field in get_solver(name).parameters.model_fields.values():
        assert field.title
        assert field.description


def test_an_unknown_name_lists_the_known():
    with pytest.raises(InputError, match=r"'magic'.*hog-olp"):
        get_solver("magic")


def test_listing_imports_no_solver():
    heavy = "{'scipy', 'cv2', 'pydantic'}"
    code = f"import sys, slide_sequencer.solvers; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
