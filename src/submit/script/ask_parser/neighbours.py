"""Looks at the words around `{args}`, which may set what `{args}` sets."""

from __future__ import annotations

import argparse
import re

PLACE = "{args}"


def plain(name: str) -> str:
    """Without what changes nothing for Hydra or for LightningCLI."""
    return name.lstrip("-+").replace("-", "_").replace(".init_args.", ".")


def with_values(words: list[str]) -> list[list[str]]:
    """Each option, with the words up to the next."""
    groups: list[list[str]] = []
    for word in words:
        if re.match(r"--?[A-Za-z_]", word):
            groups.append([word])
        elif groups:
            groups[-1].append(word)
    return groups


def action_of(parser: argparse.ArgumentParser, word: str) -> argparse.Action | None:
    options = parser._option_string_actions
    name = word.partition("=")[0]
    longer = [option for option in options if option.startswith(name)]
    if name not in options and parser.allow_abbrev and len(longer) == 1:
        name = longer[0]
    return options.get(name if name in options else word[:2])


def words_that_set(parser: argparse.ArgumentParser, dest: str, words: list[str]) -> list[str]:
    found = []
    for option, *values in with_values(words):
        action = action_of(parser, option)
        if action and action.dest == dest:
            count = {None: 1, "?": 1, "*": None, "+": None}.get(action.nargs, action.nargs)  # type: ignore[arg-type]
            found += [option, *([] if "=" in option else values[:count])]
    return found


def words_that_name(name: str, words: list[str]) -> list[str]:
    """For a program whose parser is not known: `--name value`, or Hydra's `name=value`."""
    for option, *values in with_values(words):
        if plain(option) == plain(name):
            return [option, *values[:1]]
    settings = (word for word in words if "=" in word)
    return [word for word in settings if plain(word.partition("=")[0]) == plain(name)][:1]


def split_at_args(words: list[str]) -> tuple[list[str], list[str]]:
    place = words.index(PLACE) if PLACE in words else len(words)
    return words[:place], [word for word in words[place:] if word != PLACE]


def is_related_setting(action: argparse.Action, name: str) -> bool:
    """As `--backbone-lr` is to `lr`, if it takes a number and so cannot be a label."""
    is_setting = action.type in (int, float) or bool(action.choices)
    return is_setting and f"_{plain(name)}_" in f"_{action.dest}_"


def is_related_key(key: str, name: str) -> bool:
    """As `optimizer.lr` is to `lr`. With no type to go by, the name must do."""
    return set(re.split(r"[\W_]", plain(name))) <= set(re.split(r"[\W_]", key))
