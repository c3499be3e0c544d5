"""The defaults and limits of a round. Importing this loads no NumPy."""

DEFAULT_COUNT, MOST_QUESTIONS = 100, 5000
RANDOM_SHARE = 0.2
