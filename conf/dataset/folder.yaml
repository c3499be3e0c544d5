defaults:
  - /schemas/dataset/folder@_here_
