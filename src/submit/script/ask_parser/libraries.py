"""What the sandbox has in place of the libraries that parse a command line, or lead to the parser.

Importing the real ones would take seconds, and they may be installed only where the trials run.
Each parser here is an argparse parser that reads booleans as the library does.
"""

from __future__ import annotations

import argparse
import dataclasses
import inspect
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

from sandbox import Sandbox, Unknown, UnknownError
from spelling import SPELLINGS, parse_known_args

# Those of Hugging Face's that sweeps vary most.
TRAINING_ARGUMENTS = {
    "gradient_accumulation_steps",
    "learning_rate",
    "lr_scheduler_type",
    "max_grad_norm",
    "max_steps",
    "num_train_epochs",
    "optim",
    "per_device_train_batch_size",
    "seed",
    "warmup_ratio",
    "warmup_steps",
    "weight_decay",
}


def to_bool(text: str) -> bool:
    if text.lower() not in SPELLINGS[True] + SPELLINGS[False]:
        raise ValueError(text)
    return text.lower() in SPELLINGS[True]


class LibraryParser(argparse.ArgumentParser):
    def __init__(self, *_: Any, **__: Any) -> None:
        # The options that it is known to have, apart from those that were added to it.
        self.other_names: set[str] = set()
        super().__init__(allow_abbrev=False, conflict_handler="resolve")

    def may_have(self, name: str) -> bool:
        return name in self.other_names

    def other_words(self, name: str, value: bool, written: list[str]) -> list[str] | None:
        """For an option that it has not been told of."""
        return None

    def describe(self) -> dict[str, Any]:
        """The fields of the answer that only this library has."""
        return {}


class ValueParser(LibraryParser):
    """Its options come from the signatures of classes, and each takes a value."""

    def other_words(self, name: str, value: bool, written: list[str]) -> list[str] | None:
        has_value = len(written) > 1 or "=" in "".join(written)
        return written if has_value else [f"--{name}", SPELLINGS[value][0]]


class HfArgumentParser(ValueParser):
    def __init__(self, dataclass_types: Any = (), **_: Any) -> None:
        super().__init__()
        is_several = isinstance(dataclass_types, (list, tuple))
        for one in dataclass_types if is_several else [dataclass_types]:
            name = one._name if isinstance(one, Unknown) else one.__name__
            if re.search(r"TrainingArguments$|^trl\..*Config$", name):
                self.other_names.update(TRAINING_ARGUMENTS)
            for field in dataclasses.fields(one) if dataclasses.is_dataclass(one) else ():
                self.other_names.add(field.name)
                if isinstance(field.default, bool):
                    settings = {"type": to_bool, "nargs": "?", "const": True}
                    self.add_argument(f"--{field.name}", default=field.default, **settings)  # type: ignore[arg-type]

    def parse_args_into_dataclasses(self, args: Any = None, **_: Any) -> Any:
        return self.parse_args(args)

    parse_args_and_config = parse_args_into_dataclasses


class JsonArgumentParser(ValueParser):
    _has_nargs = False

    def describe(self) -> dict[str, Any]:
        return {"is_jsonargparse": True, "takes_lists_whole": not self._has_nargs}

    def add_argument(self, *names: str, **settings: Any) -> Any:
        self._has_nargs = self._has_nargs or settings.get("nargs", "?") != "?"
        if settings.get("action") in ("store_true", "store_false"):
            super().add_argument(*names, **settings)
        else:
            self.other_names.update(name[2:] for name in names if name.startswith("--"))

    def add_argument_group(self, *arguments: Any, **settings: Any) -> Any:
        return self if hasattr(self, "_optionals") else super().add_argument_group(*arguments)


def auto_cli(component: Any = None, *_: Any, args: Any = None, **__: Any) -> None:
    parser = JsonArgumentParser()
    if inspect.isfunction(component):
        parameters = inspect.signature(component).parameters.values()
        parser.other_names = {one.name for one in parameters if one.default is not one.empty}
    parser.parse_args(args)


class LightningParser(JsonArgumentParser):
    def may_have(self, name: str) -> bool:
        usual = r"(model|data|trainer|optimizer|lr_scheduler)\..+|seed(_everything)?"
        return super().may_have(name) or re.fullmatch(usual, name) is not None


class LightningCLI:
    def __init__(self, *_: Any, args: Any = None, **__: Any) -> None:
        parser = LightningParser()
        self.add_arguments_to_parser(parser)
        parser.parse_args(args)

    def add_arguments_to_parser(self, parser: JsonArgumentParser) -> None:
        pass


class Fire(LibraryParser):
    """It reads values as Python would, so `false` is text, and true."""

    def __init__(self, component: Any = None, *_: Any, **__: Any) -> None:
        super().__init__()
        has_word_by_place = any(not word.startswith("-") for word in sys.argv[1:2])
        if inspect.isfunction(component) and not has_word_by_place:
            self.other_names = set(inspect.signature(component).parameters)

    def other_words(self, name: str, value: bool, written: list[str]) -> list[str] | None:
        is_right = written == [f"--{name}"] or "".join(written).endswith(str(value))
        return written if is_right else [f"--{name}={value}"]


class ConfigStore:
    names: ClassVar[dict[str, list[str]]] = {}
    keys: ClassVar[list[str]] = []

    @classmethod
    def instance(cls) -> ConfigStore:
        return cls()

    def store(self, name: str, node: Any = None, group: str | None = None, **_: Any) -> None:
        if isinstance(group, Unknown) or isinstance(name, Unknown):
            raise UnknownError
        self.names.setdefault(group or "", []).append(name)
        if group:
            self.keys.append(group)
        elif dataclasses.is_dataclass(node):
            self.keys.extend(field.name for field in dataclasses.fields(node))


class Hydra(LibraryParser):
    """It stands for `hydra.main`, and so is a decorator."""

    def __init__(self, config_path: Any = ".", config_name: Any = None, **_: Any) -> None:
        super().__init__()
        self._config_path = config_path
        self._config_name = config_name
        self._script = sys.argv[0]

    def may_have(self, name: str) -> bool:
        """The caller, which can read YAML, looks it up in the config."""
        return True

    def __call__(self, function: Any) -> Callable[[], Any]:
        if inspect.isfunction(function):
            self._script = function.__code__.co_filename

        def app() -> Any:
            return self.parse_args()

        return app

    def describe(self) -> dict[str, Any]:
        flags = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        flags.add_argument("--config-path", "-cp", nargs="?")
        flags.add_argument("--config-name", "-cn", nargs="?")
        flags.add_argument("--config-dir", "-cd", nargs="?")
        given = parse_known_args(flags, sys.argv[1:])[0]
        path = given.config_path or self._config_path
        name = given.config_name or self._config_name
        folders = [Path(given.config_dir).resolve()] if given.config_dir else []
        if isinstance(path, (str, PurePosixPath)):
            folders.insert(0, Path(self._script).resolve().parent / path)
        is_known = not isinstance(path, Unknown) and all(map(Path.is_dir, folders))
        app = {
            "folders": [str(folder) for folder in folders],
            "config_name": name if isinstance(name, str) else "",
            "stored": ConfigStore.names,
            "stored_keys": ConfigStore.keys,
            "has_no_others": is_known and "store" not in Sandbox.missed,
        }
        return {"hydra": app}


class Absl(LibraryParser):
    def define_other(self, name: str, *_: Any, **__: Any) -> Unknown:
        self.other_names.add(name)
        return Unknown()

    def define_boolean(self, name: str, default: Any, *_: Any, **__: Any) -> Unknown:
        self.add_argument(f"--{name}", action="store_true", dest=name, default=default)
        self.add_argument(f"--no{name}", action="store_false", dest=name)
        for value, texts in SPELLINGS.items():
            for text in texts:
                self.add_argument(f"--{name}={text}", action="store_const", const=value, dest=name)
        return Unknown()


class ClickCommand:
    def __init__(self, function: Any, name: Any = None) -> None:
        self.click_options = getattr(function, "click_options", [])
        self._name = name if isinstance(name, str) else function.__name__
        self._commands: list[ClickCommand] = []

    def add_command(self, command: ClickCommand, *_: Any) -> ClickCommand:
        self._commands.append(command)
        return command

    def command(self, name: Any = None, **_: Any) -> Any:
        if callable(name):
            return self.add_command(ClickCommand(name))
        return lambda function: self.add_command(ClickCommand(function, name))

    def __call__(self, *_: Any, **__: Any) -> None:
        for command in self._commands:
            if {command._name, command._name.replace("_", "-")} & set(sys.argv):
                command()
        parser = LibraryParser()
        for names, settings in self.click_options:
            add_click_option(parser, names, settings)
        parser.parse_args()


def click_option(*names: str, **settings: Any) -> Callable[[Any], Any]:
    def add(function: Any) -> Any:
        function.click_options = [*getattr(function, "click_options", []), (names, settings)]
        return function

    return add


class UnsureFlag(argparse.Action):
    """What click's flag does to a default of true depends on its version, so it is never given."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **{**settings, "nargs": 0})

    def __call__(self, *_: Any, **__: Any) -> None:
        raise ValueError(self.dest)


def add_click_option(parser: LibraryParser, names: list[str], settings: dict[str, Any]) -> None:
    longest = max((name for name in names if name.startswith("-")), key=len)
    on, _, off = (part.strip() for part in longest.partition("/"))
    default = settings.get("default")
    if off:
        flag = parser.add_argument(on, action="store_true", default=default)
        parser.add_argument(off, action="store_false", dest=flag.dest, default=default)
    elif settings.get("is_flag"):
        if "flag_value" not in settings:
            action = "store_true" if default in (None, False) else UnsureFlag
            parser.add_argument(on, action=action, default=default or False)
    else:
        is_boolean = settings.get("type", type(default)) is bool
        parser.add_argument(on, type=to_bool if is_boolean else str, default=default)


class HarmlessPath(PurePosixPath):
    def resolve(self) -> HarmlessPath:
        return HarmlessPath(Path(self).resolve())

    absolute = resolve


def install(sandbox: Sandbox, argv: list[str]) -> None:
    absl = Absl()
    paths = [name for name in dir(os.path) if re.match(r"(abs|real|norm)path|.*name$|join", name)]
    libraries: dict[str, dict[str, Any]] = {
        "sys": {"argv": argv, "path": sandbox.path, "version_info": sys.version_info},
        "os": {
            **{name: getattr(os.path, name) for name in paths},
            "environ": dict(os.environ),
            "getcwd": os.getcwd,
            "getenv": os.getenv,
            "pardir": os.pardir,
        },
        "pathlib": {"Path": HarmlessPath},
        "importlib": {"import_module": sandbox.load},
        "transformers": {"HfArgumentParser": HfArgumentParser},
        "trl": {"TrlParser": HfArgumentParser},
        "lightning": {"LightningCLI": LightningCLI},
        "pytorch_lightning": {"LightningCLI": LightningCLI},
        "jsonargparse": {
            "ArgumentParser": JsonArgumentParser,
            "CLI": auto_cli,
            "auto_cli": auto_cli,
        },
        "fire": {"Fire": lambda *arguments, **_: Fire(*arguments).parse_args()},
        "hydra": {"main": Hydra, "ConfigStore": ConfigStore},
        "nemo": {"hydra_runner": Hydra},
        "absl": {
            **{
                f"DEFINE_{kind}": absl.define_other
                for kind in ("float", "integer", "string", "enum")
            },
            "DEFINE_bool": absl.define_boolean,
            "DEFINE_boolean": absl.define_boolean,
            "run": lambda *_, **__: absl.parse_args(),
        },
        "click": {
            "BOOL": bool,
            "option": click_option,
            "command": ClickCommand(install).command,
            "group": ClickCommand(install).command,
        },
    }
    for package, names in libraries.items():
        Unknown.known.update({(package, name): thing for name, thing in names.items()})
    # The real one opens the file, and may empty it.
    vars(argparse)["FileType"] = lambda *_, **__: str
