"""Measurements, one a row."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Array, Doubles

Row: TypeAlias = dict[str, Any]


class Table:
    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.rows = list(rows)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> list[str]:
        names = dict.fromkeys(name for row in self.rows for name in row)
        return sorted(names, key=lambda name: (name == "metric") + 2 * (name == "value"))

    def where(self, **wanted: Any) -> Table:
        return Table(
            row for row in self.rows if all(row.get(name) == value for name, value in wanted.items())
        )

    def groups(self, column: str) -> dict[Any, Table]:
        """In the order in which the column's values first appear."""
        groups: dict[Any, Table] = {}
        for row in self.rows:
            groups.setdefault(row.get(column), Table()).rows.append(row)
        return groups

    def values(self, column: str = "value") -> Doubles:
        return np.array([row[column] for row in self.rows], float)

    def mean(self) -> float:
        """Of the values; NaN if there are none."""
        return float(self.values().mean()) if self.rows else np.nan

    def means(self, column: str) -> dict[Any, float]:
        return {key: group.mean() for key, group in self.groups(column).items()}

    def curve(self, column: str) -> tuple[Doubles, Doubles]:
        """The column's values in order, and the mean at each."""
        x, y = np.array(sorted(self.means(column).items()), float).reshape(-1, 2).T
        return x, y


@dataclass(frozen=True, eq=False)
class Results:
    """What `results.csv` and `summary.json` hold, and the class maps to show."""

    table: Table
    summary: dict[str, Any]
    exhibits: dict[str, Any] = field(default_factory=dict, repr=False)


def finding(claim: str, appears: bool | None, evidence: str) -> Row:
    """`appears` is None where the data cannot say."""
    verdict = "cannot tell" if appears is None else "appears" if appears else "does not appear"
    return {"claim": claim, "verdict": verdict, "evidence": evidence}


def correlation(x: Array, y: Array) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if len(x) > 2 and np.ptp(x) and np.ptp(y) else np.nan
