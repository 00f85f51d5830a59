PYTHON ?= python3
WORK ?= ../framewake-$(if $(filter paper,$@),paper,results)
CORES ?= all
REPEATS ?= 3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.ready
export PATH := $(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: demo install lint test test-slow test-slurm results paper bench

demo: $(READY)  ## Build results/table1.csv and results/report.html from params.yaml
	$(BIN)/framewake run

install: $(READY)

$(READY): pyproject.toml envs/requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement envs/requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q pipeline
	touch $@

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 8 --dist loadfile

test-slow: $(READY)  ## Real weights, a browser, the tutorials and both installations
	$(BIN)/pytest -q -m slow

test-slurm: $(READY)  ## Installs and starts a one-node Slurm; needs root on Debian
	$(BIN)/pytest -q -m slurm

results: $(READY)  ## make results DATA=DIR [WORK=DIR]: the real-data runs of docs/results.md
	@test -d "$(DATA)" || { echo "Give the folder of the datasets: make results DATA=DIR"; exit 1; }
	$(BIN)/framewake init "$(WORK)"
	cp benchmarks/params.yaml "$(WORK)"
	ln -sfn "$$(cd "$(DATA)" && pwd)" "$(WORK)/media"
	cd "$(WORK)" && $(BIN)/framewake run

paper: $(READY)  ## make paper [DATA=DIR] [WORK=DIR] [CORES=N]: the tables of reproduction/; without DATA it downloads
	$(BIN)/python -m benchmarks.paper --work "$(WORK)" --cores $(CORES) $(if $(DATA),--data "$(DATA)")

bench: $(READY)  ## make bench DATA=DIR [ONLY="name ..."] [REPEATS=3] [WORK=DIR]
	$(BIN)/pip install --quiet --constraint envs/requirements.txt cleanlab
	$(BIN)/python -m benchmarks --work "$(WORK)" --repeats $(REPEATS) $(if $(DATA),--data "$(DATA)") $(ONLY)
