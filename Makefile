# Needs only Python 3.11 or newer. For PyTorch's small CPU build on Linux, add
#   TORCH_INDEX=https://download.pytorch.org/whl/cpu
PYTHON ?= python3
TORCH_INDEX ?=
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test lint bench install

# A first run starts the general hospital. After that, the log knows its own.
CHOSEN := $(wildcard wardtwin-data)$(WARDTWIN_DATA)$(WARDTWIN_SITE)$(filter --data% --site% --feed%,$(ARGS))

run: install
	$(BIN)/wardtwin up $(if $(CHOSEN),,--site general) $(ARGS)

test: install
	$(BIN)/pytest --numprocesses 2 $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "wardtwin needs Python 3.11 or newer: set PYTHON=...")'
	@echo "Installing into .venv. This takes a few minutes, once."
	$(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(PIP) --no-deps --index-url $(TORCH_INDEX) torch)
	$(PIP) --editable '.[dev]'
	@touch $@
