"""The linker takes two types of one name for the same, without a word, and memory is corrupted."""

import re
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "src"
NAMESPACE = re.compile(r"^namespace ([\w:]+) \{", re.MULTILINE)
TYPE = re.compile(r"^(?:class|struct|enum class) (\w+)(?: final)?(?: :[^{;]*)? \{", re.MULTILINE)


def test_no_two_headers_define_a_type_of_the_same_name():
    headers = defaultdict(list)
    for header in SOURCE.rglob("*.h"):
        text = header.read_text()
        for found in TYPE.finditer(text):
            namespaces = NAMESPACE.findall(text[: found.start()])
            headers["::".join([*namespaces[-1:], found[1]])].append(header.name)

    assert "sweepq::Step" in headers
    assert {name: files for name, files in headers.items() if len(files) > 1} == {}
