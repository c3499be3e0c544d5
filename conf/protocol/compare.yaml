# @package _global_
# The small convnet, trained long enough at every size to compare budgets with each other.
defaults:
  - /model: convnet
  - /recipe: compare
  - /proxy: convnet
