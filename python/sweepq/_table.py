"""Plain tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


def cell_text(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def github_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """In Markdown, with columns of numbers to the right. None is an empty cell."""
    columns = []
    for place, name in enumerate(header):
        values = [row[place] for row in rows]
        texts = [_escaped(name), *("" if x is None else _escaped(cell_text(x)) for x in values)]
        width = max(len(texts[0]) + 2, *map(len, texts))
        is_numeric = all(value is None or type(value) in (int, float) for value in values)
        cells = [f" {text.rjust(width) if is_numeric else text.ljust(width)} " for text in texts]
        columns.append([cells[0], "-" * (width + 2), *cells[1:]])
    return "\n".join(f"|{'|'.join(line)}|" for line in zip(*columns))


def _escaped(text: str) -> str:
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    return shown.replace("|", r"\|")
