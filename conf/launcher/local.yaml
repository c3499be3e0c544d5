# @package _global_
# One job per GPU, or else per core. joblib shares the cores out among the jobs.
defaults:
  - override /hydra/launcher: joblib

hydra:
  mode: MULTIRUN
  launcher:
    n_jobs: ${workers:${device}}
    batch_size: 1
