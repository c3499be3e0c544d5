# @package _global_
# A linear model on embeddings, which are also what the selectors see.
defaults:
  - /model: linear
  - /recipe: probe
  - /proxy: raw
