defaults:
  - /schemas/model/linear@_here_
