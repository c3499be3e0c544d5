# conda env create -f environment.yml && conda activate coreness
name: coreness
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      # pyproject.toml lists the packages: torch, torchvision, hydra-core, wandb and the rest.
      - -e .
