"""The rules on imports, read from the source: their direction, and what they need installed."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PACKAGE = "slide_sequencer"
#: Each may import those after it.
LAYERS = [
    "cli",
    "widgets",
    "plugin",
    "project",
    "study",
    "api",
    "exports",
    "mapping",
    "saving",
    "stack",
    "ordering",
    "solvers",
    "alignment",
    "matching",
    "readers",
    "tissue",
    "sample",
    "model",
]
QT = r"qtpy|superqt|magicgui|napari\._?qt|app_model\.backends|matplotlib\.backends\.backend_qt\w*"
BINDINGS = r"PyQt\d|PySide\d"


def imported_by(path):
    """Yield every dotted name that a module imports, inside functions and for typing too."""
    package = ".".join(path.relative_to(ROOT / "src").parent.parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """The layer, file and imported name of each import."""
    source = ROOT / "src" / PACKAGE
    return [
        (path.relative_to(source).parts[0].removesuffix(".py"), path.name, name)
        for path in source.rglob("*.py")
        for name in imported_by(path)
    ]


def users(imports, pattern):
    return {layer for layer, _, name in imports if re.match(rf"({pattern})\b", name)}


def test_every_layer_is_listed_here_and_in_the_docs(imports):
    assert {layer for layer, _, _ in imports} == {*LAYERS, "__init__"}
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    assert re.findall(r"^\| `(\w+)(?:/|\.py)` \|", page, re.MULTILINE) == LAYERS


def test_imports_point_down(imports):
    upward = [
        (layer, file, name)
        for layer, file, name in imports
        if name.startswith(f"{PACKAGE}.")
        and name.split(".")[1] not in (*LAYERS[LAYERS.index(layer) :], "__version__")
    ]
    assert upward == []


def test_only_widgets_use_qt_and_never_one_binding(imports):
    # The command line imports qtpy only to say how to install Qt.
    assert users([each for each in imports if each != ("cli", "cli.py", "qtpy")], QT) == {"widgets"}
    assert users(imports, BINDINGS) == set()


def test_only_plugin_and_widgets_use_napari(imports):
    assert users(imports, "napari|npe2") == {"plugin", "widgets"}


def test_the_dependencies_are_what_the_source_imports(imports):
    def names(requirements):
        return {canonicalize_name(Requirement(each).name) for each in requirements}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    required = names(project["dependencies"])
    optional = names(r for e in Requirement(*extras["formats"]).extras for r in extras[e])
    modules = {name.split(".")[0] for _, _, name in imports} - {PACKAGE, *sys.stdlib_module_names}
    providers = packages_distributions()
    used = {module: names(providers.get(module, [])) for module in modules}

    assert [module for module in modules if not used[module] & (required | optional)] == []
    assert required - set().union(*used.values()) == set()
