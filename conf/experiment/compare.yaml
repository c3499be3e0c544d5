# @package _global_
# The runs of each part are listed in comparison.py.
defaults:
  - override /protocol: compare

group: compare
task: compare

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      part: curves,rivals,ablation,models,flaws
      dataset: mnist,fashion_mnist,cifar10
      seed: 0,1,2
