# Reads selector.file=FILE.
defaults:
  - /schemas/selector/scores@_here_
