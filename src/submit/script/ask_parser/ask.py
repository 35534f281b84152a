"""Answers the questions of submit/script/parser_query.h. They come as JSON in the one argument."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from typing import Any, NoReturn

import libraries
from configs import Fallbacks
from neighbours import (
    action_of,
    is_related_key,
    is_related_setting,
    split_at_args,
    words_that_name,
    words_that_set,
)
from program import Script, find_script
from sandbox import Sandbox
from spelling import Switch, find_option, parse_known_args, require_nothing

# It tells the command line from other lists that a script parses.
MARK = "--sweepq-mark"
BARE_TRAIN = re.compile(r"\btrainer\.train\(\s*\)")
USES_RESUME_FLAG = re.compile(r"""[."']resume_from_checkpoint|resume_from_checkpoint *=""")
PARSING_IMPORT = re.compile(r"\b(import|from) +\S*(pars|getopt|docopt|tyro|typer|cli\b|args\b)")


class Argv(list):  # type: ignore[type-arg]
    """Notes how a script with no parser reads its arguments."""

    def __init__(self, words: list[str]) -> None:
        super().__init__(words)
        self.is_indexed = False

    def __getitem__(self, place: Any) -> Any:
        self.is_indexed = self.is_indexed or (isinstance(place, int) and place > 0)
        return super().__getitem__(place)


def reject(_: argparse.ArgumentParser, message: str) -> NoReturn:
    raise ValueError(message)


def has_word(source: str, word: str) -> bool:
    return re.search(rf"\b{re.escape(word)}\b".replace("_", "[-_]"), source) is not None


def with_subcommands(parser: argparse.ArgumentParser) -> list[argparse.ArgumentParser]:
    """The innermost comes first."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word in sys.argv[1:]:
                if word in action.choices:
                    return [*with_subcommands(action.choices[word]), parser]
    return [parser]


class Inquiry:
    def __init__(self, question: dict[str, Any]) -> None:
        self._question = question
        self._sandbox = Sandbox()
        self._parser = "unknown"
        self._takes: dict[str, bool] = {}
        self._booleans: list[list[str] | None] = [None] * len(question["booleans"])
        self._found: set[int] = set()
        self._is_given: dict[str, bool] = {}
        self._has_passed_option = False
        self._library: libraries.LibraryParser | None = None
        self._take_words(question["words"])

    def _take_words(self, words: list[str]) -> None:
        self._before, self._after = split_at_args(words)
        booleans = {one["option"] for one in self._question["booleans"] if not one["text"]}
        self._overruling = {
            name: words_that_name(name, self._after)
            for name in self._question["passed"]
            if name not in booleans
        }

    def run(self) -> NoReturn:
        try:
            script = find_script(self._question["words"], self._sandbox)
        except FileNotFoundError:
            self._parser = "missing"
            self._finish()
        if script is not None:
            self._take_words(script.argv)
            self._follow(script)
        self._finish()

    def _follow(self, script: Script) -> None:
        if not script.is_python:
            self._learn_from_text(script.source, is_indexed=False)
            return
        sys.argv = [*self._before, *self._after, MARK]
        argv = Argv(sys.argv)
        libraries.install(self._sandbox, argv)
        self._replace_parsing()
        self._sandbox.run_main(script.source, script.argv[0], script.package)
        if self._parser == "unknown":
            self._learn_from_text("\n".join(self._sandbox.sources), argv.is_indexed)

    def _replace_parsing(self) -> None:
        def parse_some(parser: Any, args: Any = None, namespace: Any = None) -> Any:
            if args is None or MARK in args:
                self._learn_from(parser)
                require_nothing(parser)
            return parse_known_args(parser, args, namespace)

        def parse_all(parser: Any, args: Any = None, namespace: Any = None) -> Any:
            if args is None or MARK in args:
                self._learn_from(parser)
                is_whole = not isinstance(parser, libraries.LibraryParser) and not Sandbox.missed
                for name in self._question["names"] if is_whole else []:
                    self._takes.setdefault(name, False)
                self._finish()
            return parse_known_args(parser, args, namespace)[0]

        for method, replacement in {
            "parse_args": parse_all,
            "parse_intermixed_args": parse_all,
            "parse_known_args": parse_some,
            "error": reject,
        }.items():
            setattr(argparse.ArgumentParser, method, replacement)

    def _learn_from(self, outermost: argparse.ArgumentParser) -> None:
        library = outermost if isinstance(outermost, libraries.LibraryParser) else None
        self._library = library
        is_argparse = library is None or isinstance(library, libraries.ValueParser)
        self._parser = "argparse" if is_argparse else "other"
        if isinstance(library, libraries.Hydra) and not self._has_passed_option:
            self._parser = "hydra"
        parsers = with_subcommands(outermost)
        for name in self._question["names"]:
            if any(find_option(parser, name) for parser in parsers):
                self._takes[name] = True
        if library:
            self._learn_from_names(library)
        for parser in reversed(parsers):
            self._learn_of_other_words(parser)
        for place, one in enumerate(self._question["booleans"]):
            name, value, written = one["option"], one["value"], one["written"]
            switches = (Switch.find(parser, name) for parser in parsers)
            if switch := next(filter(None, switches), None):
                self._learn_of_switch(switch, place)
            elif library and not one["text"]:
                words = library.other_words(name, value, written)
                self._booleans[place] = self._booleans[place] if words is None else words

    def _learn_from_names(self, library: libraries.LibraryParser) -> None:
        """For the options that it has and that we know only by name."""
        has_keys = isinstance(library, (libraries.Hydra, libraries.LightningParser))
        for name in filter(library.may_have, self._question["given_to"]):
            self._is_given[name] = (
                bool(words_that_name(name, [*self._before, *self._after]))
                or (
                    has_keys and any(is_related_key(key, name) for key in self._options_given(name))
                )
                or self._goes_elsewhere(name)
            )
        if isinstance(library, libraries.LightningParser):
            self._takes.update(
                dict.fromkeys(filter(library.may_have, self._question["names"]), True)
            )

    def _learn_of_switch(self, switch: Switch, place: int) -> None:
        one = self._question["booleans"][place]
        if one["text"] and not switch.takes_any_text_for_true():
            return
        if one["option"] in self._question["passed"]:
            switch.stand_between(self._before, self._after)
        fallbacks = Fallbacks(self._sandbox.sources, [*self._before, *self._after])
        words = switch.words_for(one["value"], one["written"], one["is_explicit"], fallbacks)
        self._booleans[place] = words
        self._found.add(place)
        if words is None and (switch.after or switch.before):
            self._overruling[one["option"]] = switch.after or switch.before

    def _learn_of_other_words(self, parser: argparse.ArgumentParser) -> None:
        for name in [*self._question["passed"], *self._question["given_to"]]:
            if not (option := find_option(parser, name)):
                continue
            action = parser._option_string_actions[option]
            if name in self._question["given_to"]:
                self._is_given[name] = self._is_given.get(name) or self._gets(parser, action, name)
                continue
            self._has_passed_option = True
            if name in self._overruling:
                adds_up = isinstance(action, (argparse._AppendAction, argparse._CountAction))
                later = [] if adds_up else self._after
                self._overruling[name] = words_that_set(parser, action.dest, later)

    def _gets(self, parser: argparse.ArgumentParser, own: argparse.Action, name: str) -> bool:
        """Whether the value arrives, or is plainly meant for something else than its own option."""
        actions = (action_of(parser, option) for option in self._options_given(name))
        return (
            bool(words_that_set(parser, own.dest, [*self._before, *self._after]))
            or any(action and is_related_setting(action, name) for action in actions)
            or any(action.dest == own.dest for action in parser._get_positional_actions())
            or self._goes_elsewhere(name)
        )

    def _options_given(self, name: str) -> list[str]:
        return [option for option in self._question["given_to"][name] if option]

    def _goes_elsewhere(self, name: str) -> bool:
        """To a launcher, to a setting that is no option, or by way of SWEEPQ_PARAMS."""
        words = [*self._before, *self._after]
        return any("SWEEPQ_PARAMS" in source for source in self._sandbox.sources) or any(
            not any(word.startswith(option) for word in words)
            or (not option.startswith("-") and self._parser != "hydra")
            for option in self._options_given(name)
        )

    def _learn_from_text(self, source: str, is_indexed: bool) -> None:
        """For a script that has no parser. A flag that it tests for, or never names, will do."""
        uses_library = PARSING_IMPORT.search(source)
        others = self._sandbox.libraries - set(getattr(sys, "stdlib_module_names", ["sys"]))
        may_hand_on = uses_library or others or "subprocess" in self._sandbox.libraries
        reads_params = "SWEEPQ_PARAMS" in source
        is_named = any(has_word(source, name) for name in self._question["names"])
        picks_words = is_indexed or (is_named and "argv" in source)
        if reads_params or not may_hand_on or (picks_words and not uses_library):
            self._parser = "hand_written"
        for place, one in enumerate(self._question["booleans"]):
            name = re.escape(one["option"])
            is_flag = re.search(rf"""--{name}(["'] +in +(sys\.)?argv|\)[^$\n]*;;)""", source)
            is_unread = not (has_word(source, one["option"]) or may_hand_on)
            if is_unread or reads_params or (is_flag and not re.search(f"no.?{name}", source)):
                self._booleans[place] = one["written"]

    def _ignores_resume_flag(self) -> bool:
        source = "\n".join(self._sandbox.sources)
        return (
            isinstance(self._library, libraries.HfArgumentParser)
            and USES_RESUME_FLAG.search(source) is None
            and BARE_TRAIN.search(source) is not None
        )

    def _finish(self) -> NoReturn:
        booleans = [
            {
                "words": words or [],
                "is_settled": words is not None,
                "is_found": place in self._found,
            }
            for place, words in enumerate(self._booleans)
        ]
        answer = {
            "parser": self._parser,
            "takes": self._takes,
            "booleans": booleans,
            "is_given": self._is_given,
            "overruling": {name: words for name, words in self._overruling.items() if words},
            "ignores_resume_flag": self._ignores_resume_flag(),
            **(self._library.describe() if self._library else {}),
        }
        print(json.dumps(answer))
        sys.stdout.flush()
        os._exit(0)  # The script could catch an exception.


if __name__ == "__main__":
    Inquiry(json.loads(sys.argv[1])).run()
