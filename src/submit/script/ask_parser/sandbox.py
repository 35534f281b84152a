"""Follows a script as far as its parser, with nothing that could do the script's work.

The project's own modules are executed, but all that they import is an `Unknown`, apart from modules
that only compute. So no file is opened, no process is started and no framework is loaded. Loops are
left out unless they build the parser. A statement that fails, as one does that needs to know an
`Unknown`, is skipped, and what it would have set is unknown in turn.
"""

from __future__ import annotations

import argparse
import ast
import builtins
import contextlib
import importlib.machinery
import importlib.util
import os
import re
import sys
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar, NoReturn

PURE_MODULES = re.compile(
    r"(__future__|abc|argparse|ast|collections|copy|dataclasses|enum|functools|itertools|json|math"
    r"|operator|re|string|textwrap|types|typing)(\.|$)"
)
LONGEST_RANGE = 10_000
DEEPEST_TRY = 6  # Python allows twenty nested blocks.


class UnknownError(Exception):
    """The script needs something that only a real run could tell."""


def refuse(*_: Any, **__: Any) -> NoReturn:
    raise UnknownError


class Unknown:
    """A module that was not imported, or anything that came of one."""

    # What is known all the same, by the package and the last part of the name.
    known: ClassVar[dict[tuple[str, str], Any]] = {}

    def __init__(self, name: str = "") -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        package = self._name.partition(".")[0]
        return self.known.get((package, name), Unknown(f"{self._name}.{name}"))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        first = arguments[0] if arguments else None
        for argument in (*arguments, *keywords.values()):
            if isinstance(argument, argparse._ActionsContainer):
                Sandbox.missed.add("add_argument")
                return argument
        if isinstance(first, (types.FunctionType, type)) and len(arguments) == 1:
            return first  # A decorator.
        if "bool" in self._name.rpartition(".")[2].lower() and first in ("true", "false"):
            return first == "true"  # A library's str2bool.
        return Unknown()

    def __mro_entries__(self, _: Any) -> tuple[type]:
        return (type("Base", (), {"__getattr__": lambda _, name: getattr(Unknown(), name)}),)

    def _combine(self, *_: Any) -> Any:
        return Unknown()

    __getitem__ = __or__ = __ror__ = __truediv__ = __enter__ = __eq__ = __ne__ = _combine
    __bool__ = __iter__ = refuse
    __hash__ = object.__hash__

    def __exit__(self, *_: Any) -> None:
        pass


def stored_names(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, (ast.FunctionDef, ast.ClassDef)):
        yield node.name
    elif not isinstance(node, (ast.Lambda, ast.comprehension)):
        for child in ast.iter_child_nodes(node):
            yield from stored_names(child)


def parser_words(statement: ast.stmt) -> set[str]:
    names = (getattr(node, "attr", getattr(node, "id", "")) for node in ast.walk(statement))
    return {
        name for name in names if re.search("parser|^add_argument$|^set_defaults$|^store$", name)
    }


def skippable(statement: ast.stmt, depth: int) -> ast.stmt:
    """The statement inside a `try`, and so with each statement in it."""
    is_future = isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
    if is_future or isinstance(getattr(statement, "value", None), ast.Constant):
        return statement
    words = parser_words(statement)
    handler = [f"__skip__({sorted(words)})"]
    handler += [f"{name} = __unknown__" for name in stored_names(statement)]
    handler += ["return __unknown__"] if isinstance(statement, ast.Return) else []

    if isinstance(statement, ast.While) or (isinstance(statement, ast.For) and not words):
        statement = ast.parse("raise RuntimeError").body[0]
    is_scope = isinstance(statement, (ast.FunctionDef, ast.ClassDef))
    make_skippable(statement, 0 if is_scope else depth + 1)
    if depth >= DEEPEST_TRY:
        return statement
    wrapper = ast.parse("try: pass\nexcept Exception: " + "; ".join(handler)).body[0]
    assert isinstance(wrapper, ast.Try)
    wrapper.body = [statement]
    return wrapper


def make_skippable(node: ast.AST, depth: int = 0) -> None:
    for field, children in ast.iter_fields(node):
        if field in ("handlers", "cases"):
            for child in children:
                make_skippable(child, depth)
        elif field in ("body", "orelse", "finalbody"):
            children[:] = [skippable(child, depth) for child in children]


def tolerate_settings(tree: ast.AST) -> None:
    """An option is still added if its default, say, cannot be worked out."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "add_argument":
            for keyword in node.keywords:
                if keyword.arg and not isinstance(keyword.value, (ast.Constant, ast.Name)):
                    call: Any = ast.parse("__or_unknown__(lambda: 0)", mode="eval").body
                    call.args[0].body = keyword.value
                    keyword.value = call


def or_unknown(compute: Callable[[], Any]) -> Any:
    try:
        return compute()
    except Exception:
        return Unknown()


def short_range(*bounds: int) -> range:
    numbers = range(*bounds)
    return numbers if len(numbers) <= LONGEST_RANGE else refuse()


def is_installed(file: str) -> bool:
    standard_library = Path(os.__file__).parent
    return bool(re.search("/(site|dist)-packages/", file)) or standard_library in Path(file).parents


class Sandbox:
    # The methods of a parser that skipped code would have called.
    missed: ClassVar[set[str]] = set()
    # While a value is being parsed, a failure is the parser's answer and must not be skipped.
    is_strict = False

    def __init__(self) -> None:
        self.path = sys.path[1:]
        # Installed packages that are the program itself.
        self.own_packages: set[str] = set()
        self.sources: list[str] = []
        self.libraries: set[str] = set()
        self._modules: dict[str, Any] = {}
        blocked = (
            "open",
            "print",
            "input",
            "exec",
            "compile",
            "breakpoint",
            "exit",
            "quit",
            "help",
        )
        self._builtins = {
            **vars(builtins),
            **{name: Unknown() for name in blocked},
            "eval": lambda text, *_: ast.literal_eval(text),
            "range": short_range,
            "__import__": self._import,
            "__or_unknown__": or_unknown,
            "__skip__": self._skip,
            "__unknown__": Unknown(),
        }

    def run_main(self, source: str, file: str, package: str = "") -> None:
        module = types.ModuleType("__main__")
        module.__package__ = package
        with contextlib.suppress(SystemExit):
            self._execute(source, file, module)

    def find(self, name: str) -> importlib.machinery.ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        folders = getattr(self.load(parent), "__path__", []) if parent else self.path
        spec = importlib.machinery.PathFinder.find_spec(last, [str(one) for one in folders])
        # An editable install may have a finder of its own.
        return spec if spec or parent or last in sys.modules else importlib.util.find_spec(last)

    def load(self, name: str) -> Any:
        if PURE_MODULES.match(name):
            return importlib.import_module(name)
        parent, _, last = name.rpartition(".")
        if parent and isinstance(self.load(parent), Unknown):
            return getattr(self.load(parent), last)
        if name not in self._modules:
            self._load_anew(name)
            if parent:
                setattr(self.load(parent), last, self._modules[name])
        return self._modules[name]

    def _load_anew(self, name: str) -> None:
        spec = self.find(name)
        file = (spec and spec.origin) or ""
        folders = list((spec and spec.submodule_search_locations) or [])
        package = name.partition(".")[0]
        is_library = any(package == library for library, _ in Unknown.known) or (
            package not in self.own_packages and any(map(is_installed, [file, *folders]))
        )
        if is_library or not (file.endswith(".py") or folders):
            self.libraries.add(package)
            self._modules[name] = Unknown(name)
            return
        module = self._modules[name] = types.ModuleType(name)
        sys.modules.setdefault(name, module)  # Dataclasses look for it there.
        module.__package__ = name if folders else name.rpartition(".")[0]
        module.__path__ = folders
        if file.endswith(".py"):
            self._execute(importlib.util.decode_source(Path(file).read_bytes()), file, module)

    def _execute(self, source: str, file: str, module: types.ModuleType) -> None:
        self.sources.append(source)
        tree = ast.parse(source)
        tolerate_settings(tree)
        make_skippable(tree)
        vars(module).update(__file__=file, __builtins__=self._builtins)
        exec(compile(tree, file, "exec", dont_inherit=True), vars(module))

    def _import(
        self, name: str, scope: Any = None, _: Any = None, names: Any = (), level: int = 0
    ) -> Any:
        if level:
            name = importlib.util.resolve_name("." * level + name, scope["__package__"])
        module = self.load(name)
        for inner in names or ():
            if inner != "*" and not hasattr(module, inner):
                self.load(f"{name}.{inner}")
        return module if names else self.load(name.partition(".")[0])

    def _skip(self, words: list[str]) -> None:
        if Sandbox.is_strict:
            raise  # noqa: PLE0704 - It is called from a handler.
        Sandbox.missed.update(words)
