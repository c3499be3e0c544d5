# For a linear model on embeddings.
defaults:
  - /schemas/recipe/recipe@_here_
  - _self_

optimizer: adam
lr: 3e-3
weight_decay: 1e-3
batch_size: 100
root_steps: 25
schedule: triangle
eval_every: 1000000
