# Reads selector.file=FILE.
defaults:
  - /schemas/selector/indices@_here_
