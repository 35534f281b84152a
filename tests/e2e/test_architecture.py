"""docs/architecture.md describes the tree as it is."""

import re

from harness import REPOSITORY
from manual import Page

PAGE = Page(REPOSITORY / "docs/architecture.md")
SOURCE = REPOSITORY / "src"


def layers_as_built():
    """Each layer, with those that it names as used."""
    layers = {}
    for file in SOURCE.glob("*/CMakeLists.txt"):
        call = re.search(r"sweepq_layer\((.*?)\)", file.read_text(), re.DOTALL)[1]
        layers[file.parent.name] = call.partition("USES")[2].partition("LIBRARIES")[0].split()
    return layers


def layers_as_described():
    section = PAGE.text.partition("## Layers")[2].partition("\n## ")[0]
    layers = {}
    for name, uses in re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", section, re.MULTILINE):
        layers[name] = list(layers) if uses.strip() == "all above" else re.findall(r"\w+", uses)
    return layers


def within_reach(layers):
    def below(name):
        return {"base", *layers[name]}.union(*map(below, layers[name]))

    return {name: below(name) for name in layers}


def test_the_table_of_layers_agrees_with_the_build():
    described = within_reach(layers_as_described())

    assert "store" in described["cli"]
    assert described == within_reach(layers_as_built())


def test_the_source_files_that_it_names_exist():
    def exists(name):
        return (REPOSITORY / name).exists() or any(SOURCE.rglob(name))

    named = [span for span in PAGE.spans() if re.fullmatch(r"[\w/]+\.(h|cpp|sh|py|yaml)", span)]

    assert "targets/target.h" in named
    assert [name for name in named if not exists(name)] == []
