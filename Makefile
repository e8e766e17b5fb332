PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock

.PHONY: demo test lint bench chaos load lock system-packages

demo: $(VENV)/product
	$(BIN)/lungscreen demo

test: system-packages $(VENV)/development
	$(BIN)/lungscreen triton --install-only
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: system-packages $(VENV)/development
	$(BIN)/python -m tests.benchmarks $(ARGS)

chaos: system-packages $(VENV)/development
	$(BIN)/lungscreen triton --install-only
	$(BIN)/python -m tests.chaos $(ARGS)

load: system-packages $(VENV)/development
	$(BIN)/python -m tests.load $(ARGS)

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --extra pyradiomics --no-header --no-annotate pyproject.toml -o requirements.lock

system-packages:
	@bash .ci/system-packages

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/product: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing lungscreen in $(VENV)"
	$(INSTALL) --editable .
	@touch $@

# pyradiomics, the tests' oracle, builds only beside an installed numpy, and only on Python 3.11.
$(VENV)/development: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing lungscreen and its test tools in $(VENV)"
	$(INSTALL) --editable ".[dev]"
	$(INSTALL) --no-build-isolation "pyradiomics; python_version < '3.12'"
	@touch $@ $(VENV)/product
