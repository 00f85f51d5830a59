PYTHON ?= python3
WORK ?= ../framewake-$(if $(filter paper,$@),paper,results)
CORES ?= all
REPEATS ?= 3
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

VERSION := $(shell $(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)
ifeq ($(filter 3.11 3.12 3.13,$(VERSION)),)
$(error framewake needs Python 3.11, 3.12 or 3.13, and $(PYTHON) $(if $(VERSION),is $(VERSION),does not start). \
Install one, for example with `uv python install 3.12`, and name it: `make PYTHON=python3.12`)
endif
# Named in full, as .venv has a python3 of its own, and may be about to go.
INTERPRETER := $(shell $(PYTHON) -c 'import sys; print(sys._base_executable)')
BIN := $(CURDIR)/.venv/bin
READY := .venv/.ready-$(VERSION)
TOOLS := .venv/.tools-$(VERSION)
INSTALL := $(BIN)/python -m pip install --quiet --constraint envs/requirements.txt
export PATH := $(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: demo install lint test test-slow test-slurm results paper bench

demo: $(READY)  ## Build results/table1.csv and results/report.html from params.yaml
	$(BIN)/framewake run

install: $(READY)

$(READY): pyproject.toml envs/requirements.txt
	@$(BIN)/python -m pip --version 2>/dev/null | grep -qF "(python $(VERSION))" || \
		{ echo "Making .venv with Python $(VERSION)."; rm -rf .venv && "$(INTERPRETER)" -m venv .venv; }
	@sh envs/cpu-torch.sh "$(TORCH_INDEX)"
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q pipeline
	touch $@

$(TOOLS): $(READY)
	$(INSTALL) --editable ".[dev,slurm]"
	touch $@

lint: $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	sh frontend/check.sh

test: lint
	@sh tests/web/install-chromium.sh
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 8 --dist loadfile

test-slow: $(TOOLS)  ## Real weights, a browser, the tutorials and both installations
	@sh tests/web/install-chromium.sh
	$(BIN)/pytest -q -m slow

test-slurm: $(TOOLS)  ## Installs and starts a one-node Slurm; needs root on Debian
	$(BIN)/pytest -q -m slurm

results: $(READY)  ## make results DATA=DIR [WORK=DIR]: the real-data runs of docs/results.md
	@test -d "$(DATA)" || { echo "Give the folder of the datasets: make results DATA=DIR"; exit 1; }
	$(BIN)/framewake init "$(WORK)"
	cp benchmarks/params.yaml "$(WORK)"
	ln -sfn "$$(cd "$(DATA)" && pwd)" "$(WORK)/media"
	cd "$(WORK)" && $(BIN)/framewake run

paper: $(READY)  ## make paper [DATA=DIR] [WORK=DIR] [CORES=N]: the tables of reproduction/; without DATA it downloads
	$(BIN)/python -m benchmarks.paper --work "$(WORK)" --cores $(CORES) $(if $(DATA),--data "$(DATA)")

bench: $(TOOLS)  ## make bench DATA=DIR [ONLY="name ..."] [REPEATS=3] [WORK=DIR]
	$(INSTALL) cleanlab nncf openvino
	$(BIN)/python -m benchmarks --work "$(WORK)" --repeats $(REPEATS) $(if $(DATA),--data "$(DATA)") $(ONLY)
