PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock
PAGE_SOURCES := $(shell find web -name node_modules -prune -o -type f ! -name schema.d.ts -print)
# Where .ci/system-packages puts Node, if the machine's is missing or too old.
NODE_BIN := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/lungscreen/node/bin
export PATH := $(NODE_BIN):$(PATH)
NPM := PATH="$(abspath $(BIN)):$$PATH" npm --prefix web

.PHONY: demo pages test lint bench chaos load lock system-packages

demo: $(VENV)/product
	$(BIN)/lungscreen demo

pages: web/node_modules/.package-lock.json
	$(NPM) run build

test: system-packages $(VENV)/development pages
	$(NPM) test
	$(BIN)/lungscreen triton --install-only
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/development web/node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(NPM) run types
	$(NPM) run lint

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

web/node_modules/.package-lock.json: web/package-lock.json | system-packages
	$(NPM) ci

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/product: pyproject.toml requirements.lock $(PAGE_SOURCES) | $(BIN)/pip
	@echo "Installing lungscreen in $(VENV)"
	$(INSTALL) --editable .
	@touch $@

# pyradiomics, the tests' oracle, builds only beside an installed numpy, and only on Python 3.11.
$(VENV)/development: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing lungscreen and its test tools in $(VENV)"
	$(INSTALL) --editable ".[dev]"
	$(INSTALL) --no-build-isolation "pyradiomics; python_version < '3.12'"
	@touch $@ $(VENV)/product
