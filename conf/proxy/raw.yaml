# No network: embeddings, or pixels, are the features.
defaults:
  - /schemas/proxy/raw@_here_
