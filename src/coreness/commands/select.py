"""The `coreness-select` command. It loads nothing heavy until the arguments are good."""

import argparse
import logging
import sys
import warnings

from coreness import __version__
from coreness.curation import options

_EPILOG = """\
examples:
  coreness-select photos/ --keep 10% --out subset/
  coreness-select photos/ --keep auto --verify --export symlink --out subset/
  coreness-select labels.csv --keep 500 --out subset/
  coreness-select embeddings.npy --labels labels.npy --keep 0.1 --out subset/

Features are cached in CORENESS_CACHE, by default ~/.cache/coreness.
Exit status: 0 done, 1 bad input, 2 bad arguments, 130 interrupted."""


def _keep(text: str) -> str:
    try:
        options.parse_keep(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error).removeprefix("keep ")) from None
    return text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "coreness-select",
        "%(prog)s SOURCE --out FOLDER [--keep AMOUNT] [options]",
        "Pick the part of a labelled image set worth keeping, and report on the set.",
        _EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add(
        "source",
        metavar="SOURCE",
        help="a folder of class sub-folders, a CSV or TSV of path and label, or embeddings in "
        ".npy or .npz",
    )
    add("-o", "--out", metavar="FOLDER", required=True, help="where the results go")
    add("-k", "--keep", metavar="AMOUNT", type=_keep, help="10%% (default), 0.1, 500 or auto")
    add("--method", metavar="NAME", help=f"the selector (default: {options.DEFAULT_METHOD})")
    add("--seed", metavar="N", type=int, help="for draws and ties (default: 0)")
    add("-q", "--quiet", action="store_true", default=False, help="print no progress")
    add("--version", action="version", version=f"%(prog)s {__version__}")

    add = parser.add_argument_group("input").add_argument
    add("--labels", metavar="FILE", help="the embeddings' labels: .npy, .csv, or one a line")
    add("--skip-unreadable", action="store_true", help="go on without broken or missing images")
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

    add = parser.add_argument_group("evidence").add_argument
    add(
        "--verify",
        action="store_true",
        help="train on the subset, on Random (also with equal class budgets, if the classes are "
        "imbalanced) and on everything",
    )
    add("--verify-with", choices=options.VERIFIERS, help="what to train (default: linear)")
    add(
        "--tolerance",
        metavar="POINTS",
        type=float,
        help=f"the accuracy that --keep auto may lose (default: {options.DEFAULT_TOLERANCE:g})",
    )

    add = parser.add_argument_group("output").add_argument
    add("--export", choices=options.EXPORTS, help="also put the kept images in class folders")
    add("--force", action="store_true", help="replace an earlier output in --out")
    return parser


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    given = vars(parser.parse_args(arguments))
    if "tolerance" in given and options.parse_keep(given.get("keep", 1)) is not None:
        parser.error("--tolerance goes with --keep auto")
    if "verify_with" in given:
        given["verify"] = given.pop("verify_with")

    from coreness.foundation.progress import start_logging

    log = start_logging(logging.WARNING if given.pop("quiet") else logging.INFO)
    warnings.filterwarnings("ignore", module="PIL")  # an image is read, or listed as unreadable
    try:
        from coreness.commands.select_images import select_images
        from coreness.curation.tables import REPORT
        from coreness.reporting.sentences import overview, verdict, worst_classes

        saved = select_images(**given)
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        log.error("Interrupted. The same command goes on from here.")
        sys.exit(130)
    print(*overview(saved), *verdict(saved), *worst_classes(saved), sep="\n")
    print(f"See {given['out'].rstrip('/')}/{REPORT}")


if __name__ == "__main__":
    main()
