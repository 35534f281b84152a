"""What `sweepq.run` returns."""

from __future__ import annotations

import dataclasses
import html
import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from sweepq import _client, _values
from sweepq._table import cell_text, github_table
from sweepq.errors import Error

if TYPE_CHECKING:
    import pandas

_MOST_ROWS_SHOWN = 50


@dataclasses.dataclass(frozen=True)
class Trial:
    """One row of the results. `trial["lr"]` is a parameter or a metric."""

    id: str
    experiment: str
    step: str
    state: str
    params: dict[str, Any]
    metrics: dict[str, float]
    attempts: int
    exit_code: int | None
    seconds: float
    dir: Path
    #: Such as "v2", if the trials ran with different versions of the code.
    code: str | None = None
    #: "failed" or "stopped", if `force` did not get to replace this result.
    replacement: str | None = None
    #: Such as `{"max(accuracy)": {"epoch": 7}}`, if any metric is a `max` or a `min`.
    reached_at: dict[str, dict[str, float]] | None = None
    #: Whether it is on the Pareto front, if there are several objectives.
    pareto: bool | None = None
    #: Whether it meets the search's `require`, if there is one and the trial has a result.
    feasible: bool | None = None

    def __getitem__(self, name: str) -> Any:
        return self.params[name] if name in self.params else self.metrics[name]

    @property
    def ok(self) -> bool:
        return self.state in ("succeeded", "pruned", "paused") and self.replacement is None

    def log(self) -> str:
        """The output of all its attempts."""
        return _client.output_of("logs", self.id, workspace=self._workspace)

    def result(self) -> Any:
        """Returns what a swept function returned, or raises what it raised."""
        from sweepq import _parcel  # Commands do without cloudpickle.

        return _parcel.result_of(self.id, self.attempts, self._workspace)

    @property
    def _workspace(self) -> Path:
        return self.dir.parents[1]


def read_trials(document: str, values: _values.Values) -> list[Trial]:
    """From the JSON that `run` prints."""
    trials = []
    for row, spelled in zip(json.loads(document), _values.load_spellings(document)):
        metrics = {**row["metrics"], **row.get("non_finite", {})}
        row["id"], row["dir"] = row["trial"], Path(row["dir"])
        row["params"] = values.restore(row["params"], spelled["params"])
        row["metrics"] = {name: float(value) for name, value in metrics.items()}
        fields = dataclasses.fields(Trial)
        trials.append(Trial(**{field.name: row.get(field.name) for field in fields}))
    return trials


class Results(Sequence[Trial]):
    """A run's trials, best first. In a pipeline they go step by step."""

    def __init__(
        self, trials: Iterable[Trial], ranked_by: str | None, flags: Sequence[str] = ()
    ) -> None:
        self._trials = list(trials)
        self._ranked_by = ranked_by
        self._flags = flags  # With these, `sweepq results` lists them in this order.

    def __len__(self) -> int:
        return len(self._trials)

    @overload
    def __getitem__(self, index: int) -> Trial: ...
    @overload
    def __getitem__(self, index: slice) -> Results: ...
    def __getitem__(self, index: int | slice) -> Trial | Results:
        if isinstance(index, slice):
            return Results(self._trials[index], self._ranked_by, self._flags)
        return self._trials[index]

    @property
    def ok(self) -> bool:
        """Whether every trial succeeded, or was pruned or paused."""
        return all(trial.ok for trial in self)

    @property
    def best(self) -> Trial:
        """The first trial of the last step that succeeded, or else that was pruned or paused.

        One that does not meet `require` is passed over.
        """
        name = self._ranked_by
        if name is None:
            raise Error("nothing says what is best; give `maximize` or `minimize`, or use rank()")
        for states in (("succeeded",), ("pruned", "paused")):
            for trial in (one for one in self if one.feasible is not False):
                has_it = name in {**vars(trial), **trial.params, **trial.metrics}
                is_finite = math.isfinite(trial.metrics.get(name, 0))
                if trial.step == self[-1].step and trial.state in states and has_it and is_finite:
                    return trial
        if any(trial.feasible is False for trial in self):
            raise Error("no trial meets the search's `require`; see `sweepq results`")
        raise Error(f"no trial succeeded with a {name!r}; see `sweepq results`")

    @property
    def pareto(self) -> Results:
        """The trials on the Pareto front of the objectives."""
        if self and all(trial.pareto is None for trial in self):
            raise Error("there is no front with fewer than two objectives; use `best`")
        return Results((trial for trial in self if trial.pareto), self._ranked_by, self._flags)

    def rank(self, by: str, *, descending: bool | None = None) -> Results:
        """By a metric, a parameter or `seconds`: lowest first, unless it is to be maximized."""
        direction = {None: "", True: ":desc", False: ":asc"}[descending]
        filters = [flag for flag in self._flags if not flag.startswith("--sort=")]
        return self._listed_with([*filters, f"--sort={by}{direction}"], by)

    def where(self, condition: str) -> Results:
        """Those for which an expression holds, such as `lr < 0.1 and state == 'succeeded'`."""
        return self._listed_with([*self._flags, f"--where={condition}"], self._ranked_by)

    def to_pandas(self) -> pandas.DataFrame:
        """A column for each parameter and metric, named as in `sweepq results --format csv`."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas() needs pandas; `pip install pandas`") from error
        return pandas.DataFrame(self._columns())

    def __repr__(self) -> str:
        header, rows, note = self._shown()
        return f"{github_table(header, rows)}\n{note}"

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Iterable[Any]) -> str:
            texts = ("" if cell is None else html.escape(cell_text(cell)) for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

        header, rows, note = self._shown()
        body = "".join(line("td", row) for row in rows)
        # The classes keep MathJax from taking `$` in a value for a formula.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<thead>{line('th', header)}</thead><tbody>{body}</tbody></table><p>{note}</p>"
        )

    def _listed_with(self, flags: list[str], ranked_by: str | None) -> Results:
        if not self:
            return Results([], ranked_by)
        arguments = ("results", "--json", *flags, self[0].experiment)
        rows = json.loads(_client.output_of(*arguments, workspace=self[0]._workspace))
        ours = {trial.id: trial for trial in self}
        listed = (ours[row["trial"]] for row in rows if row["trial"] in ours)
        return Results(listed, ranked_by, flags)

    def _columns(self) -> dict[str, list[Any]]:
        def fields(*names: str) -> dict[str, list[Any]]:
            return {name: [getattr(trial, name) for trial in self] for name in names}

        columns = {"trial": [trial.id for trial in self], **fields("experiment", "step", "state")}
        later = fields("attempts", "exit_code", "seconds", "dir")
        for prefix, maps in zip(("params.", "metrics."), fields("params", "metrics").values()):
            for name in dict.fromkeys(name for one in maps for name in one):
                heading = prefix + name if name in columns or name in later else name
                columns[heading] = [one.get(name) for one in maps]
        for name, verdicts in fields("pareto", "feasible").items():
            if any(one is not None for one in verdicts):
                columns[f"trial.{name}" if name in columns else name] = verdicts
        return {**columns, **later}

    def _shown(self) -> tuple[list[str], list[tuple[Any, ...]], str]:
        columns = self[:_MOST_ROWS_SHOWN]._columns()
        columns["trial"] = [one[:8] for one in columns["trial"]]
        for name in ("experiment", "attempts", "exit_code", "dir"):
            del columns[name]
        if len({trial.step for trial in self}) < 2:
            del columns["step"]
        note = f"{len(self)} trial{'' if len(self) == 1 else 's'}"
        if len(self) > _MOST_ROWS_SHOWN:
            note = f"the first {_MOST_ROWS_SHOWN} of {note}"
        return list(columns), list(zip(*columns.values())), note
