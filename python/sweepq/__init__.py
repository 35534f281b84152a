"""Run ML experiments on the hardware at hand. docs/python.md is the guide.

Each name is imported at its first use, so that a trial which only reports pays for nothing else.
"""

__version__ = "0.2.0"  # That of CMakeLists.txt.

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest.
if TYPE_CHECKING:
    from sweepq import pools as pools
    from sweepq._dispatcher import Call as Call
    from sweepq._executor import Executor as Executor
    from sweepq._exp import Exp as Exp
    from sweepq._exp_func import exp_func as exp_func
    from sweepq._report import report as report
    from sweepq._results import Results as Results
    from sweepq._results import Trial as Trial
    from sweepq._run import run as run
    from sweepq.errors import CallError as CallError
    from sweepq.errors import Error as Error
    from sweepq.lease import Lease as Lease

# The module of each name. A name that is its own module is a submodule.
_MODULES = {
    "Call": "_dispatcher",
    "CallError": "errors",
    "Error": "errors",
    "Executor": "_executor",
    "Exp": "_exp",
    "Lease": "lease",
    "Results": "_results",
    "Trial": "_results",
    "exp_func": "_exp_func",
    "pools": "pools",
    "report": "_report",
    "run": "_run",
}

__all__ = list(_MODULES)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})


if not TYPE_CHECKING:  # Else any misspelt name would pass the type checker.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'sweepq' has no attribute {name!r}")
        module = __import__(f"sweepq.{_MODULES[name]}", fromlist=["*"])
        found = globals()[name] = module if name == _MODULES[name] else getattr(module, name)
        return found
