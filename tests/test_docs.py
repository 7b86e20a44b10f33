"""The manual's examples run, its commands parse and its links lead somewhere."""

import inspect
import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

import slide_sequencer
from slide_sequencer import cli, edits

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    """The code blocks of a page, each after as many empty lines as stand before it there."""
    text = page.read_text("utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(2)) + block[2]
        for block in BLOCK.finditer(text)
        if block[1] == language
    ]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ")
    return re.findall(r"slide-sequencer ((?:order|export|map) .*)", lines)


def name(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for code in blocks(page, "python"):
        exec(compile(code, page, "exec"), namespace)


@pytest.mark.parametrize("line", sorted({line for page in PAGES for line in commands(page)}))
def test_commands_parse(line, monkeypatch):
    command, *arguments = shlex.split(line, comments=True)
    parsed = []
    monkeypatch.setattr(cli, f"_{command}", parsed.append)
    try:
        cli.main([command, *arguments])
    except SystemExit as stop:
        parsed += ["help"] * (stop.code == 0)
    assert len(parsed) == 1


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_relative_links_resolve(page):
    broken = []
    for link in map(urlsplit, re.findall(r"\]\(([^)\s]+)", prose(page))):
        if not link.scheme:
            target = page.parent / unquote(link.path) if link.path else page
            if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
                broken.append(link.geturl())
    assert broken == []


def test_every_edit_and_every_public_call_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    calls = {
        name
        for module in (edits, slide_sequencer)
        for name, call in inspect.getmembers(module, inspect.isfunction)
        if name[0] != "_" and (module is not edits or call.__module__ == edits.__name__)
    }
    undocumented = {name for name in calls if not re.search(rf"[`.]{name}\(", manual)}
    assert undocumented == {"with_order", "sections_at", "landing", "take_solution"}  # Their parts.


def test_ci_installs_the_system_libraries_of_the_readme():
    [command] = (code for code in blocks(ROOT / "README.md", "sh") if "apt-get" in code)
    libraries = set(command.partition("install")[2].split()) - {"\\"}
    assert libraries <= set(re.findall(r"[\w.+-]+", (ROOT / ".ci" / "run").read_text("utf-8")))
