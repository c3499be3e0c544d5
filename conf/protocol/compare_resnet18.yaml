# @package _global_
# As compare, with ResNet-18 trained on the subsets. It needs a GPU.
defaults:
  - /model: resnet18
  - /recipe: compare
  - /proxy: convnet
