"""Choosing what to label: coreness against Random and the published strategies."""

from collections.abc import Iterator
from typing import Any

from coreness.experiments.labelling_records import labelling_beside
from coreness.experiments.records import Records
from coreness.labelling.simulation.settings import STRATEGIES
from coreness.reporting.labelling_curves import labelling_tables
from coreness.reporting.tables import Table
from coreness.studies.base import Command, Protocols, Scope, Study, among

_SETS = {"cifar100": [], "cifar10": ["dataset.imbalance=20", "labelling.pool=5000"]}


class Labelling(Study, name="labelling"):
    settings = {"task": "label"}
    grid = {"seed": range(5), "labelling.strategy": STRATEGIES}

    def experiment(self) -> dict[str, Any]:
        return super().experiment() | {"defaults": [{"override /proxy": "pretrained"}]}

    def commands(self, scope: Scope) -> Iterator[Command]:
        names, sweep = among(_SETS, scope.datasets), self.sweep(scope) or []
        for name in names:
            yield [*sweep, f"dataset={name}", "proxy.size=112", *_SETS[name]]
        if names:
            yield ["task=report", f"group={self.name}"]

    def tables(self, records: Records, protocols: Protocols) -> Iterator[Table]:
        return labelling_tables(labelling_beside(records))
