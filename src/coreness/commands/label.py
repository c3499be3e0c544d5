"""The `coreness-label` command. It loads nothing heavy until the arguments are good."""

import argparse

from coreness.commands.arguments import command_parser, running, say
from coreness.curation.rounds.options import DEFAULT_COUNT, RANDOM_SHARE

_EPILOG = """\
examples:
  coreness-label photos/ --count 100 --out round1/
  coreness-label photos/ --labels answers.csv --count 100 --out round2/
  coreness-label photos/ --labels round2/ --labels label-studio-export.json --out round3/

Exit status: 0 done, 1 bad input, 2 bad arguments, 130 interrupted."""


def _parser() -> argparse.ArgumentParser:
    parser = command_parser(
        "coreness-label",
        "--out FOLDER [--count N] [--labels FILE]",
        "Choose which images to label next, and predict the labels of all the others.",
        _EPILOG,
    )
    add = parser.add_argument_group("round").add_argument
    add(
        "-n",
        "--count",
        metavar="N",
        type=int,
        help=f"how many images to ask for, or 0 to only predict (default: {DEFAULT_COUNT})",
    )
    add(
        "--labels",
        metavar="FILE",
        action="append",
        help="the answers so far: answers.csv, a round's folder, or an export of Label Studio "
        "(JSON) or CVAT (for images); may be given several times",
    )
    add(
        "--classes",
        metavar="A,B|FILE",
        help="classes to offer before any image has them; a .txt file has one a line",
    )
    add(
        "--random-share",
        metavar="SHARE",
        type=float,
        help="the share of a round that is drawn at random, to measure the accuracy "
        f"(default: {RANDOM_SHARE})",
    )
    return parser


def main(arguments: list[str] | None = None) -> None:
    given = vars(_parser().parse_args(arguments))
    with running(given.pop("quiet")):
        from coreness.commands.label_images import label_images

        say(*label_images(**given).summary)


if __name__ == "__main__":
    main()
