# The model that coreness-select uses.
defaults:
  - /schemas/proxy/timm@_here_
  - _self_

name: vit_small_patch14_dinov2.lvd142m
size: 210
precision: auto
