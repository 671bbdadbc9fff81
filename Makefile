PYTHON := $(shell cat .python-version)
unexport PYTHON # it only builds .venv, and tools/ would run with it
BIN := .venv/bin
READY := .venv/.ready
# uv finds or fetches that Python. Where it is not installed, it is put in .uv.
OWN_UV := .uv/bin/uv
UV := $(if $(shell command -v uv),uv,$(OWN_UV))
INSTALL := $(UV) pip install --python $(BIN)/python --compile-bytecode

.PHONY: install demo test lint benchmark pin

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

# Each build of torch pins its own CUDA libraries.
pin: | $(filter $(OWN_UV),$(UV))
	pins=$$($(UV) pip compile --quiet --universal --python-version $(PYTHON) --no-annotate \
		--custom-compile-command 'make pin' requirements/direct.in) && \
		echo "$$pins" | grep -Ev '^(cuda-|nvidia-|triton=)' > requirements/pinned.txt

$(READY): $(BIN)/python requirements/pinned.txt requirements/openmmlab.txt pyproject.toml setup.py \
		| $(filter $(OWN_UV),$(UV))
	$(INSTALL) -r requirements/pinned.txt
	$(INSTALL) --no-deps -r requirements/openmmlab.txt
	$(INSTALL) --no-deps --no-build-isolation -e .
	touch $@

FOUND := $(shell $(BIN)/python -c 'import sys; print(*sys.version_info[:2], sep=".")' 2>/dev/null)
ifneq ($(FOUND),$(PYTHON:python%=%))
.PHONY: $(BIN)/python
endif
$(BIN)/python: | $(filter $(OWN_UV),$(UV))
	$(UV) venv --clear --no-project --python $(PYTHON) .venv

# Outside the checkout, since pyenv's python3 would follow .python-version, and may lack that one.
$(OWN_UV):
	cd / && python3 -m venv --clear "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet uv==0.14.0
