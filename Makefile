# Every target sets up .venv by itself. docs/reproduce.md describes the variables.
PYTHON    ?= python$(shell cat .python-version)
VENV      ?= .venv
export IMAGENET
ifdef RESULTS
export CORENESS_RESULTS := $(RESULTS)
endif

BIN       := $(VENV)/bin
REPRODUCE := $(BIN)/coreness-reproduce \
  $(if $(PROTOCOL),--protocol='$(PROTOCOL)') $(if $(DATASETS),--datasets='$(DATASETS)') \
  $(if $(SEEDS),--seeds='$(SEEDS)') $(if $(SELECTORS),--selectors='$(SELECTORS)') \
  $(if $(PARTS),--parts='$(PARTS)') $(if $(LAUNCHER),--launcher='$(LAUNCHER)') \
  $(if $(filter-out undefined,$(origin MODELS)),--models='$(MODELS)') $(if $(DRY_RUN),--dry-run)

.PHONY: help install demo test needs-gpu test-gpu test-slurm test-label-studio lint bench bench-gpu \
  pin publish report compare compare-labelling reproduce \
  reproduce-table1 reproduce-table2 reproduce-ghcidr reproduce-mismatches reproduce-figures

help:
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/make \1|\2/p' Makefile | awk -F'|' '{printf "%-24s %s\n", $$1, $$2}'

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	@echo "Installing into $(VENV). PyTorch is large, so this takes a few minutes."
	$(BIN)/python -m pip install --quiet -e .
	@touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(BIN)/python -m pip install --quiet -e '.[$*]'
	@touch $@

install: $(VENV)/.base ## install coreness into .venv

demo: export CORENESS_RESULTS := $(or $(RESULTS),outputs/demo)
demo: install ## cover against Random on the packaged sample, and a class from core to fringe
	@$(REPRODUCE) demo
	@echo "Look at these two first:"
	@ls "$$CORENESS_RESULTS"/figures/summary/*_demo_by_fraction.png "$$CORENESS_RESULTS"/figures/rkcore_figure2_*.png

test: $(VENV)/.dev ## the test suite, in two processes
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile

needs-gpu: install
	@$(BIN)/python -c 'import sys, torch; torch.cuda.is_available() or sys.exit("PyTorch sees no GPU")'

test-gpu: $(VENV)/.dev needs-gpu ## the tests that need a CUDA device; fails without one
	$(BIN)/python -m pytest -m cuda

test-slurm: install ## pre-empt a job on a throwaway one-node Slurm; needs root
	PATH="$(abspath $(BIN)):$$PATH" scripts/try_slurm.sh

test-label-studio: install ## two rounds through a real Label Studio on localhost; installs it
	$(PYTHON) -m venv .venv-label-studio
	.venv-label-studio/bin/pip install --quiet label-studio==1.23.2
	$(BIN)/python scripts/try_label_studio.py .venv-label-studio/bin/label-studio

lint: $(VENV)/.dev ## ruff, mypy, and Biome for the pages; needs Node.js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npx --yes @biomejs/biome@2.6.13 ci --error-on-warnings

bench: export CUDA_VISIBLE_DEVICES :=
bench: $(VENV)/.dev $(VENV)/.bench ## time every selector and stage on the CPU, and update docs/speed.md
	for part in rkcore clustering selectors training soft_labels_and_sampling scale interfaces intrinsics; do $(BIN)/python scripts/bench_$$part.py || exit; done
	$(BIN)/python scripts/bench_selectors.py --large
	$(BIN)/python scripts/speed_page.py

bench-gpu: $(VENV)/.dev needs-gpu ## time training and selection on a GPU; fails without one
	for part in training gpu_selection; do $(BIN)/python scripts/bench_$$part.py || exit; done
	$(BIN)/python scripts/speed_page.py

pin: $(VENV)/.dev ## after a change to the methods: pin the golden picks and the released source
	$(BIN)/python scripts/pin.py

publish: install ## add your runs to results/published, and rebuild its tables
	@$(BIN)/python -m coreness.commands.publish

report: install ## rebuild your tables and plots from your records
	@$(BIN)/coreness task=report

compare: install ## cover against Random and every other selector
	@$(REPRODUCE) compare

compare-labelling: install ## choosing what to label, against Random and the rivals
	@$(REPRODUCE) labelling

reproduce-table1: install ## the RK-core paper's Table 1
	@$(REPRODUCE) rkcore_table1

reproduce-table2: install ## the RK-core paper's Table 2, with Figures 3 and 4
	@$(REPRODUCE) rkcore_table2

reproduce-ghcidr: install ## the GHCIDR paper's three tables and its figures
	@$(REPRODUCE) ghcidr_reductions ghcidr_figures ghcidr_table1 ghcidr_table2 ghcidr_table3

reproduce-mismatches: install ## the cells that are far from their paper, under other settings
	@$(REPRODUCE) rkcore_mismatch ghcidr_mismatch

reproduce-figures: install ## every figure of both papers
	@$(REPRODUCE) ghcidr_figures rkcore_figures

reproduce: install ## everything in both papers
	@$(REPRODUCE) rkcore_table1 rkcore_table2 rkcore_figures \
	  ghcidr_reductions ghcidr_figures ghcidr_table1 ghcidr_table2 ghcidr_table3
