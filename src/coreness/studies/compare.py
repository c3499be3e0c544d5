"""`cover` against Random and every other selector. Its runs and tables are in comparison/."""

from collections.abc import Iterator

from coreness.experiments.records import Records
from coreness.reporting.tables import Table
from coreness.studies.base import Command, Protocols, Scope, Study, axis

TABLES = {
    "curves": ("multiples", "time"),
    "rivals": ("leaderboard",),
    "ablation": ("ablation",),
    "models": ("models",),
    "flaws": ("flaws",),
    "soft": ("soft",),
    "soft_vgg1": ("soft_vgg1",),
    "sampling": ("sampling",),
    "resnet": ("resnet",),
    "soft_resnet": ("soft_resnet",),
    "sampling_resnet": ("sampling_resnet",),
}
"""Each part of the comparison, and the tables that it fills."""


class Compare(Study, name="compare"):
    protocol = "compare"
    settings = {"task": "compare"}
    grid = {
        "part": [part for part in TABLES if not part.endswith("resnet")],  # those need a GPU
        "dataset": ("mnist", "fashion_mnist", "cifar10", "cifar100"),
        "seed": range(3),
    }

    def commands(self, scope: Scope) -> Iterator[Command]:
        parts = scope.parts or self.grid["part"]
        if sweep := self.sweep(scope):
            yield [*sweep, axis("part", parts)]
            groups = [f"{self.name}_{table}" for part in parts for table in TABLES[part]]
            yield ["-m", "task=report", axis("group", groups)]

    def tables(self, records: Records, protocols: Protocols) -> Iterator[Table]:
        from coreness.studies.comparison.tables import comparison_tables

        return comparison_tables(records, protocols)
