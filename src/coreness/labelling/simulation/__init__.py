"""Rounds of labelling, simulated on a set whose labels are all known."""
