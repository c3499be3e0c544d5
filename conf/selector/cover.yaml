defaults:
  - /schemas/selector/cover@_here_
