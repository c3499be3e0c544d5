# Any timm model: model.architecture=NAME, and model.pretrained=true to fine-tune it.
defaults:
  - /schemas/model/timm@_here_
