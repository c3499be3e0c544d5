"""What the commands for a user's images share. This loads nothing heavy."""

import argparse
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from coreness import __version__
from coreness.curation import options

if TYPE_CHECKING:
    from coreness.curation.saved import SavedSelection

_CACHE = "Features are cached in CORENESS_CACHE, by default ~/.cache/coreness."


def command_parser(name: str, usage: str, description: str, epilog: str) -> argparse.ArgumentParser:
    """With the source, the output and the input options. Only given options are in its result."""
    parser = argparse.ArgumentParser(
        name,
        f"%(prog)s SOURCE {usage} [options]",
        description,
        f"{epilog}\n{_CACHE}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add(
        "source",
        metavar="SOURCE",
        help="a folder, a CSV or TSV table, Parquet, a zip or tar archive, COCO or YOLO "
        "annotations, or embeddings in .npy or .npz",
    )
    add("-o", "--out", metavar="FOLDER", required=True, help="where the results go")
    add("--force", action="store_true", help="replace an earlier output in --out")
    add("--seed", metavar="N", type=int, help="for draws and ties (default: 0)")
    add("-q", "--quiet", action="store_true", default=False, help="print no progress")
    add("--version", action="version", version=f"%(prog)s {__version__}")

    add = parser.add_argument_group("input").add_argument
    add("--images", metavar="FOLDER", help="where the images of a table or of annotations lie")
    add(
        "--layout",
        metavar="LEVELS",
        help="what each level of folders is, such as class, split/class, class/split or */class",
    )
    for column, holds in {
        "path": "each image's file or id",
        "label": "its label",
        "split": "whether it is for training or held out",
        "group": "what it belongs with, such as a patient or a video",
    }.items():
        add(f"--{column}-column", metavar="NAME|N|none", help=f"the column that gives {holds}")
    add(
        "--label-separator", metavar="TEXT", help="parts several labels: space, none or a character"
    )
    add("--label-pattern", metavar="REGEX", help="finds an image's label in its path")
    add("--group-pattern", metavar="REGEX", help="finds an image's group in its path")
    add("--skip-unreadable", action="store_true", help="go on without broken or missing images")

    add = parser.add_argument_group("features").add_argument
    add(
        "--model",
        metavar="NAME|FILE",
        help=f"a timm model, or a file of weights (default: {options.DEFAULT_MODEL})",
    )
    add("--architecture", metavar="NAME", help="the timm model that a file of weights is for")
    add(
        "--size",
        metavar="PIXELS",
        type=int,
        help=f"the model's input (default: its own; for the default model {options.DEFAULT_SIZE}, "
        f"or {options.SMALL_SIZE} if most images are no larger)",
    )
    add("--device", metavar="NAME", help="auto (default), cpu, cuda, cuda:N or mps")
    add("--precision", choices=("auto", "int8", "bf16", "fp32"), help="(default: auto)")
    add("--launcher", choices=("local", "slurm"), help="embed in several processes or Slurm jobs")
    add("--jobs", metavar="N", type=int, help="how many of them")
    add("--slurm", metavar="KEY=VALUE", action="append", help="a setting, such as partition=gpu")
    add("--save-features", action="store_true", help="also write features.npz, for other tools")
    return parser


def add_audit_options(parser: argparse.ArgumentParser, result: str) -> Any:
    """For the commands that audit a labelled set and keep a `result`. Returns their group."""
    group = parser.add_argument_group("review and output")
    add = group.add_argument
    add("--labels", metavar="FILE", help="the embeddings' labels: .npy, .csv, or one a line")
    add("--decisions", metavar="FILE", help="apply the decisions.csv that a report saved")
    add("--export", choices=options.EXPORTS, help=f"also write {result}, in the input's form")
    add("--verify", action="store_true", help=f"train on {result}, on Random and on everything")
    add("--verify-with", choices=options.VERIFIERS, help="what to train (default: linear)")
    return group


def parse(parser: argparse.ArgumentParser, arguments: list[str] | None) -> dict[str, Any]:
    given = vars(parser.parse_args(arguments))
    if "verify_with" in given:
        given["verify"] = given.pop("verify_with")
    return given


def summarise(saved: SavedSelection, out: str) -> None:
    from coreness.curation.tables import REPORT
    from coreness.reporting.sentences import overview, verdict, worst_classes

    say(*overview(saved), *verdict(saved), *worst_classes(saved))
    say(f"See {out.rstrip('/')}/{REPORT}")


@contextmanager
def running(quiet: bool) -> Iterator[None]:
    """Around a command's work and its printing: bad input ends it with a line, and no traceback."""
    from coreness.foundation.progress import start_logging

    log = start_logging(logging.WARNING if quiet else logging.INFO)
    warnings.filterwarnings("ignore", module="PIL")  # an image is read, or listed as unreadable
    summary = logging.getLogger(options.SUMMARY_LOG)
    summary.handlers, summary.propagate = [_Printer()], False
    summary.setLevel(logging.INFO)
    try:
        yield
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        log.error("Interrupted. The same command goes on from here.")
        sys.exit(130)
    finally:
        summary.handlers, summary.propagate = [], True
        summary.setLevel(logging.NOTSET)


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def say(*lines: str) -> None:
    """Print to stdout. If its reader has gone, as `| head` does, the command still finishes."""
    from coreness.storage.files import valid_text

    encoding = sys.stdout.encoding or "utf-8"
    text = valid_text("\n".join(lines)).encode(encoding, "backslashreplace").decode(encoding)
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
