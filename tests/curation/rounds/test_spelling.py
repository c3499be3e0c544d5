from itertools import product

from coreness.curation.rounds.spelling import one_slip_apart, respellings


def test_variants_are_read_as_the_fixed_spelling_or_else_as_the_usual_one():
    labels = ["Cat", "Cat", "cat", "SEA  LION", "sea_lion", "sea lion", "sea lion", "7"]
    assert respellings(labels, {"cat", "007"}) == {
        "Cat": "cat",
        "SEA  LION": "sea lion",
        "sea_lion": "sea lion",
        "7": "007",
    }


def test_names_that_may_be_two_classes_stay_two():
    assert not respellings(
        ["a", "A", "1", "-1", "1-2", "12", "A+", "A-", "Polish"], {"polish", "Polish"}
    )


def test_a_slip_is_one_edit():
    words = ["".join(letters) for size in (3, 4) for letters in product("abc", repeat=size)]

    def edits(word):
        for at, letter in product(range(len(word) + 1), "abc"):
            start, end = word[:at], word[at:]
            yield from (start + letter + end, start + letter + end[1:], start + end[1:])
            yield start + end[:2][::-1] + end[2:]

    for word in words:
        expected = (set(edits(word)) - {word}) & set(words)
        assert {other for other in words if one_slip_apart(word, other)} == expected
    assert not one_slip_apart("grade 1", "grade 2")
