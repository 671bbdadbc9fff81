PYTHON ?= python3
unexport PYTHON # it only builds .venv, and tools/ would run with it
TORCH ?= torch==2.13.0
BIN := .venv/bin
READY := .venv/.ready

.PHONY: install demo test lint benchmark

install: $(READY)

demo: $(READY)
	$(BIN)/mmaff demo

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(READY)
	$(BIN)/python -m benchmarks

$(READY): requirements/pinned.txt requirements/openmmlab.txt pyproject.toml setup.py
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --no-warn-conflicts '$(TORCH)' -r requirements/pinned.txt
	$(BIN)/python -m pip install --no-deps -r requirements/openmmlab.txt
	$(BIN)/python -m pip install --no-deps --no-build-isolation -e .
	touch $@
