"""Choosing which samples to label, and spreading their labels over the rest."""
