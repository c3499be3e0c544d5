"""A round in a few sentences, for the terminal and for the foot of the page."""

from collections import Counter

from coreness.curation.rounds.doubts import Doubt
from coreness.curation.rounds.estimate import FEWEST_DRAWN, SMALL_GAIN
from coreness.curation.rounds.files import DOUBTS
from coreness.curation.rounds.planning import Round
from coreness.sources.listing import counted, some

_DOUBTS_SHOWN = 5


def achieved(round: Round) -> list[str]:
    """What the labels so far are worth."""
    if round.guess is None:
        return []
    labels = round.guess.labels[round.guess.given]
    sizes, rest = Counter(labels.tolist()), len(round.pool) - len(labels)
    if not rest:
        return [f"Every image is labelled, in {counted(len(sizes), 'class')}."]
    return [
        f"Labelled so far: {counted(len(labels), 'image')} in {counted(len(sizes), 'class')}. "
        f"Predicted: the other {rest:,}.",
        *_accuracy(round),
        *_progress(round),
    ]


def problems(round: Round) -> list[str]:
    """What the user should know about their answers."""
    given, sentences = round.given, []
    if given.respelt:
        pairs = [f'"{typed}" as "{usual}"' for typed, usual in given.respelt.items()]
        sentences.append(f"Other spellings of a class were read as that class: {some(pairs)}.")
    if given.gone:
        sentences.append(
            f"Kept but not used: {counted(len(given.gone), 'answer')} whose image is gone or has "
            f"changed, such as {given.gone[0].path}."
        )
    if given.unanswered:
        sentences.append(
            f"Left without an answer: {counted(given.unanswered, 'image')}, which may be asked "
            "for again."
        )
    if round.doubts:
        sentences.append(f"Look again at {counted(len(round.doubts), 'answer')} (see {DOUBTS}):")
        shown = round.doubts[:_DOUBTS_SHOWN]
        sentences += [f"  {given.by_row[own.row].path}: {doubt_sentence(own)}" for own in shown]
    return sentences


def doubt_sentence(doubt: Doubt) -> str:
    answered = " and ".join(f'"{label}"' for label in doubt.answered)
    return {
        "conflict": f"It has the labels {answered}. None is used until you settle it.",
        "spelling": f'The answer {answered} may be a misspelling of "{doubt.suggested}".',
        "wrong": f'The answer is {answered}, but it looks like "{doubt.suggested}".',
    }[doubt.kind]


def asked(round: Round, count: int) -> str:
    size, drawn = len(round.questions), sum(own.drawn_from > 0 for own in round.questions)
    if not size and not round.given.answers and round.guess and round.guess.given.all():
        return (
            "Nothing is left to label. If the source's folders are no classes, pass --layout '*'."
        )
    if not size:
        return "Nothing is left to label: each image is labelled, skipped or a copy of one that is."
    return (
        f"Round {round.number} asks for {counted(size, 'image')}"
        + (" (no more are left)" if size < count else "")
        + (f"; {drawn:,} of them drawn at random, to measure the accuracy." if drawn else ".")
    )


def _accuracy(round: Round) -> list[str]:
    sentences = []
    if found := round.accuracy:
        sentences.append(
            f"About {found.value:.0%} of the predictions are right (95% interval {found.low:.0%} "
            f"to {found.high:.0%}, from {found.drawn:,} answers on images drawn at random)."
        )
    elif round.drawn < FEWEST_DRAWN:
        sentences.append(
            f"An estimate of their accuracy needs {FEWEST_DRAWN} answers on images that a round "
            f"drew at random, and there are {round.drawn}."
        )
    if round.outdated:
        sentences.append(
            f"The set has changed size since {counted(round.outdated, 'image')} of it were drawn "
            "at random, so the estimate leaves those out."
        )
    return sentences


def _progress(round: Round) -> list[str]:
    if (found := round.progress) is None:
        return []
    new = counted(found.new_classes, "new class") if found.new_classes else "no new class"
    if found.stopped_paying:
        verdict = "More labels have stopped paying"
    elif found.new_classes or found.gain >= SMALL_GAIN:
        verdict = "More labels still pay"
    else:
        verdict = "It is too early to tell whether more labels pay"
    return [
        f"{verdict}: the later half of them put right about {max(found.gain, 0):.1%} "
        f"of the images, and found {new}."
    ]
