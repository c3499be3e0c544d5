# Every target sets up .venv by itself. docs/reproduce.md describes the variables.
PYTHON    ?= python3
VENV      ?= .venv
PROTOCOL  ?= paper
DATASETS  ?=
SEEDS     ?=
SELECTORS ?=
PARTS     ?=
LAUNCHER  ?=
MODELS    ?= fcn,vgg1
export IMAGENET
ifdef RESULTS
export CORENESS_RESULTS := $(RESULTS)
endif

BIN      := $(VENV)/bin
CORENESS := $(BIN)/coreness
comma    := ,
space    := $() $()
split     = $(subst $(comma),$(space),$(1))
list      = $(subst $(space),$(comma),$(strip $(1)))
axis      = $(if $(strip $(2)),$(1)=$(call list,$(call split,$(2))))
# $(call narrow,NAME,FILE): SEEDS and SELECTORS, where this table runs selector NAME from FILE.
narrow    = $(call axis,seed,$(SEEDS)) $(call axis,selector,$(patsubst $(1),$(2),$(NAMED)))
NAMED    := $(patsubst ghcidr_written,paper/ghcidr_written,$(call split,$(SELECTORS)))

$(if $(filter paper quick,$(PROTOCOL)),,$(error PROTOCOL must be paper or quick))
$(if $(filter-out fcn vgg1,$(call split,$(MODELS))),$(error MODELS may name fcn and vgg1))
$(if $(filter-out mnist fashion_mnist cifar10 cifar100,$(call split,$(DATASETS))),\
  $(error DATASETS may name mnist, fashion_mnist, cifar10 and cifar100))

# $(call among,a b): those of a table's datasets that DATASETS asks for.
among    = $(if $(DATASETS),$(filter $(1),$(call split,$(DATASETS))),$(1))
# $(call protocol,NAME): quick, or the table's own protocol in the paper.
protocol = protocol=$(if $(filter quick,$(PROTOCOL)),quick,$(1))
# $(call sweep,DATASETS,ARGUMENTS): a failure is remembered, and the next step still runs.
sweep    = $(if $(call among,$(1)),$(CORENESS) -m $(2) $(call axis,launcher,$(LAUNCHER)) $(call axis,dataset,$(call among,$(1))) || failed=1;)
report   = $(CORENESS) task=report group=$(1) && test -z "$$failed"
model    = $(if $(filter $(1),$(call split,$(MODELS))),$(2))

.PHONY: help install demo test needs-gpu test-gpu test-slurm lint bench bench-gpu report compare \
  reproduce reproduce-table1 reproduce-table2 reproduce-ghcidr reproduce-figures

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
demo: install ## selectors against Random on the packaged sample, with figures
	@$(CORENESS) experiment=demo
	@$(CORENESS) task=figures group=demo
	@$(CORENESS) task=report group=demo

test: $(VENV)/.dev ## the test suite
	$(BIN)/python -m pytest

needs-gpu: install
	@$(BIN)/python -c 'import sys, torch; torch.cuda.is_available() or sys.exit("PyTorch sees no GPU")'

test-gpu: $(VENV)/.dev needs-gpu ## the tests that need a CUDA device; fails without one
	$(BIN)/python -m pytest -m cuda

test-slurm: install ## pre-empt a job on a throwaway one-node Slurm; needs root
	PATH="$(abspath $(BIN)):$$PATH" scripts/try_slurm.sh

lint: $(VENV)/.dev ## ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: export CUDA_VISIBLE_DEVICES :=
bench: $(VENV)/.dev $(VENV)/.bench ## time every selector and stage on the CPU, and update docs/speed.md
	for part in rkcore clustering selectors training scale interfaces; do $(BIN)/python scripts/bench_$$part.py || exit; done
	$(BIN)/python scripts/bench_selectors.py --large
	$(BIN)/python scripts/speed_page.py

bench-gpu: $(VENV)/.dev needs-gpu ## time training and selection on a GPU; fails without one
	for part in training gpu_selection; do $(BIN)/python scripts/bench_$$part.py || exit; done
	$(BIN)/python scripts/speed_page.py

report: install ## rebuild the tables and plots from the records
	@$(CORENESS) task=report

compare: install ## cover against Random and every other selector
	@$(call sweep,mnist fashion_mnist cifar10,experiment=compare $(call axis,seed,$(SEEDS)) $(call axis,part,$(PARTS))) \
	$(call report,compare)

reproduce-table1: install ## the RK-core paper's Table 1
	@$(call sweep,cifar10 cifar100,experiment=rkcore_table1 $(call protocol,paper) $(call narrow,rkcore_%,paper/rkcore_%)) \
	$(call report,rkcore_table1)

reproduce-table2: install ## the RK-core paper's Table 2, with Figures 3 and 4
	@$(call sweep,cifar10,experiment=rkcore_table2 $(call protocol,paper_deepcore) $(call narrow,glister,paper/glister)) \
	$(call sweep,cifar10,$(AIRPLANE) task=figures selector=kcenter) \
	$(call report,rkcore_table2)

reproduce-ghcidr: install ## the GHCIDR paper's three tables and its figures
	@$(call sweep,mnist fashion_mnist,experiment=ghcidr_table2 $(REDUCTIONS)) \
	$(call sweep,cifar10,experiment=ghcidr_table3 $(REDUCTIONS)) \
	$(CLUSTER_FIGURES) \
	$(if $(filter paper,$(PROTOCOL)),$(call model,fcn,$(call sweep,mnist fashion_mnist,experiment=ghcidr_table1 $(call narrow,cwkc,cwkc)))) \
	$(call model,vgg1,$(call sweep,mnist fashion_mnist,experiment=ghcidr_table2 $(call protocol,paper_vgg1) $(call narrow,cwkc,cwkc))) \
	$(call model,vgg1,$(call sweep,cifar10,experiment=ghcidr_table3 $(call protocol,paper_vgg1) $(call narrow,cwkc,paper/cwkc_cifar10))) \
	$(call report,ghcidr)

reproduce-figures: install ## every figure of both papers
	@$(CLUSTER_FIGURES) \
	$(call sweep,cifar10,$(AIRPLANE) task=select selector=deepfool$(comma)uncertainty$(comma)kcenter$(comma)grand$(comma)paper/glister$(comma)random) \
	$(call sweep,cifar10,$(AIRPLANE) task=figures selector=kcenter) \
	$(call sweep,cifar10,$(GALLERY) class_name=dog) \
	$(call sweep,fashion_mnist,$(GALLERY) class_name=Sneaker) \
	$(if $(IMAGENET),$(CORENESS) task=figures dataset=imagenet 'dataset.folder=$${oc.env:IMAGENET}' \
	  'dataset.classes=[n02096437]' proxy=timm fraction=0.2 || failed=1;,\
	  echo "Figure 2's Dandie Dinmont needs IMAGENET=FOLDER; leaving it out";) \
	$(call report,rkcore_diversity)

reproduce: ## everything in both papers
	@$(MAKE) --no-print-directory --keep-going -j1 reproduce-table1 reproduce-table2 reproduce-ghcidr reproduce-figures

AIRPLANE        = group=rkcore_figures $(call protocol,paper_deepcore) fraction=0.05 class_name=airplane
GALLERY         = group=rkcore_figures $(call protocol,paper) task=figures selector=paper/rkcore_high fraction=0.2
REDUCTIONS      = task=select seed=0 control=false
CLUSTER_FIGURES = $(call sweep,mnist fashion_mnist cifar10,group=ghcidr_figures task=figures selector=ghcidr)
