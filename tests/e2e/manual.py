"""Reads the manual's pages: their blocks, commands, links and anchors."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from harness import REPOSITORY

_BLOCK = re.compile(
    r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```$|(?<=\n\n)(?P<indented>(?: {4}.*\n)+)",
    re.MULTILINE,
)


@dataclass
class Snippet:
    """`kind` is `command` for one line of a shell, and else the language of a block."""

    kind: str
    text: str


def _commands_in(block):
    lines = block.replace("\\\n", "").splitlines()
    if any(line.startswith("$ ") for line in lines):
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    return [line for line in lines if re.search(r"(^|[ (])(sweepq|curl) ", line)]


@dataclass
class Page:
    path: Path

    @property
    def text(self):
        return self.path.read_text()

    @property
    def prose(self):
        return _BLOCK.sub("", self.text)

    def snippets(self):
        """What a reader would type or save, in order."""
        found = []
        for block in _BLOCK.finditer(self.text):
            text = block["fenced"] or textwrap.dedent(block["indented"])
            if block["language"] in ("yaml", "python", "json"):
                found.append(Snippet(block["language"], text))
            else:
                found += [Snippet("command", line) for line in _commands_in(text)]
        return found

    def spans(self):
        """What stands in backticks."""
        return [span for _, span in re.findall(r"(`+)(.+?)\1", self.prose, re.DOTALL)]

    def code(self):
        return "\n".join([*self.spans(), *(snippet.text for snippet in self.snippets())])

    def links(self):
        """Each link into the repository, as its path and its anchor."""
        addresses = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", self.prose)
        return [(self.path.parent / file if file else self.path, to) for file, to in addresses]

    def anchors(self):
        """As GitHub makes them."""
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


PAGES = [
    Page(path) for pattern in ("*.md", "docs/*.md") for path in sorted(REPOSITORY.glob(pattern))
]
