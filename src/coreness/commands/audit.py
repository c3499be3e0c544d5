"""The `coreness-audit` command. It loads nothing heavy until the arguments are good."""

import argparse
import sys

from coreness.commands.arguments import add_audit_options, command_parser, parse, running, summarise
from coreness.curation.options import FINDINGS

_FOUND = 3
_EPILOG = f"""\
examples:
  coreness-audit photos/ --out audit/
  coreness-audit photos/ --decisions decisions.csv --export copy --verify --out clean/
  coreness-audit labels.csv --fail-on leak,duplicate --out audit/ --force

Exit status: 0 done, 1 bad input, 2 bad arguments, {_FOUND} --fail-on is met, 130 interrupted."""


def _kinds(text: str) -> list[str]:
    kinds = [kind.strip().lower() for kind in text.split(",")]
    if unknown := [kind for kind in kinds if kind not in (*FINDINGS, "any")]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is none of {', '.join(FINDINGS)} or any")
    if "duplicate" in kinds:  # copies with different labels are no better than others
        kinds.append("conflict")
    return [kind for kind in FINDINGS if kind in kinds or "any" in kinds]


def main(arguments: list[str] | None = None) -> None:
    parser = command_parser(
        "coreness-audit",
        "--out FOLDER",
        "Find copies, leaks, wrong labels and poor images in a labelled image set.",
        _EPILOG,
    )
    add_audit_options(parser, "the cleaned set").add_argument(
        "--fail-on",
        metavar="KINDS",
        type=_kinds,
        help=f"exit with {_FOUND} if an undecided finding is of these kinds: "
        f"{', '.join(FINDINGS)} or any",
    )
    given = parse(parser, arguments)
    kinds = given.pop("fail_on", [])
    with running(given.pop("quiet")):
        from coreness.commands.select_images import audit_images

        saved = audit_images(**given)
        summarise(saved, given["out"])
    if failing := [kind for kind in kinds if getattr(saved.problems, kind)]:
        print(f"Failed on: {', '.join(failing)}", file=sys.stderr)
        sys.exit(_FOUND)


if __name__ == "__main__":
    main()
