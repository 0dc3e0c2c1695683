PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# pytest's processes already use every core.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup

# pip does not compile the dependencies, so Python must be able to cache their bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint manual reference lock

demo: $(VENV)/installed
	$(BIN)/wordprint demo $(ARGS)

test: $(VENV)/installed-dev
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(VENV)/installed-dev
	$(PYTEST) -m slow $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

manual: $(VENV)/installed-dev
	$(BIN)/zensical build --clean --strict

reference: $(VENV)/installed
	$(BIN)/wordprint methods > docs/methods.md

# Pins the latest release of every dependency.
lock:
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(VENV)/installed: requirements.txt constraints.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable .
	$(BIN)/python -m wordprint.precompile
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
