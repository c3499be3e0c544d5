defaults:
  - /schemas/selector/representative@_here_
