# Like quick, but 25 x sqrt(samples) steps of 100 images: the smaller the subset, the more epochs.
# coreness-select verifies with it too, so its values are in training/recipe.py.
defaults:
  - /schemas/recipe/compare@_here_
