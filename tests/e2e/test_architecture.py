"""docs/architecture.md describes the tree as it is."""

import ast
import graphlib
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


def python_imports():
    """Each module of the package, with those of it that it imports, wherever it does so."""
    root = REPOSITORY / "python"
    files = {
        ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): file
        for file in root.rglob("*.py")
    }
    imports = {module: set() for module in files}
    for module, file in files.items():
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imports[module].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                imports[module].update(name if name in files else node.module for name in names)
    return {module: imported & files.keys() for module, imported in imports.items()}


def test_pythons_modules_do_not_import_each_other_in_a_circle():
    imports = python_imports()

    assert "sweepq._parcel" in imports["sweepq._results"]  # Inside a function.
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_only_the_list_of_kinds_reaches_into_a_kind_of_target():
    """But for this machine, which is always there, and for bills, which only clouds have."""
    allowed = {"local/local_target.h", "cloud/bill.h"}
    kinds = {header.parent for header in SOURCE.glob("targets/*/kind.h")}
    included = {
        f"{folder}/{header}"
        for file in [*SOURCE.rglob("*.h"), *SOURCE.rglob("*.cpp")]
        if file.name != "kinds.cpp" and file.parent not in kinds
        for folder, header in re.findall(r'#include "targets/(\w+)/(.+)"', file.read_text())
        if SOURCE / "targets" / folder in kinds
    }

    assert included == allowed
