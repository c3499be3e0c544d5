# @package _global_
group: demo

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 0,1
      fraction: 0.1,0.2
      selector: random,rkcore_high,rkcore_medium,rkcore_low,rkcore_stratified,cover
