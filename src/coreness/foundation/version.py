"""The release of coreness, which is stored with every result."""

VERSION = "0.7.1"
