"""Rounds of labelling: what to ask a person, their answers, and what the answers have achieved."""
