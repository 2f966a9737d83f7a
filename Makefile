PYTHON ?= python3
BIN := .venv/bin
# Peers for `bench` and `gpu-check`: a checkout of Time-Series-Library, and a Python with neuralforecast.
TSLIB_FLAG := $(if $(TSLIB),--tslib $(TSLIB))
NEURALFORECAST_FLAG := $(if $(NEURALFORECAST),--neuralforecast $(NEURALFORECAST))

.PHONY: install run test lint release-code bench leaderboard own-data gpu-check slurm-check

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[all]'
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

run: install
	$(BIN)/tsbench -m model=seasonal_naive,dlinear,itransformer,patchtst horizon=24,96 recipe=compact

test: .venv/.dev
	$(BIN)/python -m compileall -q tsbench # for the many commands that tests start
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m tsbench.runs.code --check

release-code: install
	$(BIN)/python -m tsbench.runs.code

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(TSLIB_FLAG) $(NEURALFORECAST_FLAG) $(ARGS)

leaderboard: .venv/.dev
	$(BIN)/python -m benchmarks.leaderboard $(ARGS)

own-data: .venv/.dev
	$(BIN)/python -m benchmarks.own_data $(ARGS)

gpu-check: .venv/.dev
	$(BIN)/python -m benchmarks.gpu_check $(TSLIB_FLAG) $(ARGS)

slurm-check: .venv/.dev
	$(BIN)/pytest tests/slurm/check_cluster.py
