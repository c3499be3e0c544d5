"""Writes chosen images in the form that their source has."""
