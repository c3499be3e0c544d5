"""What the `coreness` command does with the jobs that Hydra composes."""

import logging
import os
import sys
from dataclasses import replace
from functools import cache

import hydra
from hydra._internal.core_plugins.basic_sweeper import BasicSweeperConf
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from coreness.experiments import runner
from coreness.experiments.composition import offer, one_line, protocols, register_schemas, to_config
from coreness.experiments.settings import ON_RECORDS, Config
from coreness.experiments.tracking import tracked
from coreness.foundation.hydra_parser import unchecked_help
from coreness.foundation.progress import start_logging
from coreness.numerics import gpu
from coreness.studies.base import STUDIES

log = logging.getLogger("coreness")

_MISTAKES = (ValueError, OSError, HydraException, OmegaConfBaseException)


class JobFailedError(Exception):
    """Raised once the cause is logged. Hydra goes on with the other jobs of a sweep."""


@cache
def workspace() -> runner.Workspace:
    return runner.Workspace(protocols())


def register() -> None:
    """Tell Hydra of everything that has no YAML file."""
    register_schemas()
    for study in (study() for study in STUDIES.values()):
        for name, selector in study.selectors.items():
            if "/" in name:
                offer(f"selector/{name}", selector)
        if study.grid:
            offer(f"experiment/{study.name}", study.experiment(), "_global_")
    # Hydra runs its plug-in modules again as it starts, so ours are imported after that. It
    # doesn't find those of an editable install by itself.
    plugins = Plugins.instance()
    from hydra_plugins.coreness_sweeps import in_process, launchers, sweeper

    launchers.register()
    plugins.register(sweeper.CheckingSweeper)
    plugins.register(in_process.InProcessLauncher)
    offer("hydra/sweeper/checking", BasicSweeperConf(f"{sweeper.__name__}.CheckingSweeper"))
    offer("hydra/launcher/in_process", {"_target_": f"{in_process.__name__}.InProcessLauncher"})


def run_command_line() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors reach this function
    try:
        register()
        with unchecked_help():
            _job()
    except JobFailedError:
        sys.exit("Some jobs failed, as logged above. The others are recorded.")
    except _MISTAKES as error:
        sys.exit(f"error: {one_line(error)}")


@hydra.main(config_path="pkg://coreness.conf", config_name="config", version_base="1.3")
def _job(node: DictConfig) -> None:
    """A single run, or one job of a sweep in a launcher's worker."""
    sweeping = HydraConfig.get().mode == RunMode.MULTIRUN
    start_logging()
    try:
        config = to_config(node)
    except _MISTAKES as error:  # Hydra would add a line of its own
        sys.exit(f"error: {one_line(error)}")
    if config.task != "compare":
        config = replace(config, side_by_side=1)
    if not attempt(config, named=sweeping):
        raise JobFailedError if sweeping else SystemExit(1)


def attempt(config: Config, named: bool = True) -> bool:
    """Whether the job succeeded. If not, the cause is logged."""
    try:
        _TASKS.get(config.task, _run)(config)
    except Exception as error:
        where = f"{config}: " if named and config.task not in ("compare", *ON_RECORDS) else ""
        log.error("error: %s%s", where, one_line(error), exc_info=not isinstance(error, _MISTAKES))
        return False
    return True


def _run(config: Config) -> None:
    record = runner.run(config, workspace())
    if record.error:
        path = record.path(config.roots.results)
        raise ValueError(f"{record.error}; lower recipe.lr. See {path}")


def _figures(config: Config) -> None:
    from coreness.studies.figures import draw_figures

    with gpu.using(config.device):
        paths = draw_figures(config, workspace())
    log.info("Wrote %s", "\n      ".join(map(str, paths)))
    with tracked(config, f"figures: {config}", config.settings()) as tracker:
        tracker.files(paths)


def _compare(config: Config) -> None:
    from coreness.studies.comparison.plan import run_part

    run_part(config, workspace())


def _label(config: Config) -> None:
    from coreness.experiments.labelling_runs import run_labelling

    run_labelling(config, workspace())


def _report(config: Config) -> None:
    from coreness.studies.report import build_report

    shown, paths = build_report(
        config.roots.results, protocols(), config.group, config.filter, config.names
    )
    for table in shown:
        print(table.markdown())
    folder = os.path.commonpath(paths) if paths else config.roots.results
    log.info("Wrote %d files of tables and figures under %s", len(paths), folder)
    with tracked(config, "report", {}) as tracker:
        tracker.files(paths)


def _log(config: Config) -> None:
    from coreness.experiments.later_logging import log_records

    log_records(config)


def _dashboard(config: Config) -> None:
    from coreness.studies.dashboard import save_dashboard

    log.info("The report is at %s", save_dashboard(config, protocols()))


_TASKS = {
    "figures": _figures,
    "compare": _compare,
    "label": _label,
    "report": _report,
    "log": _log,
    "dashboard": _dashboard,
}
