# Each target sets up what it needs in .venv. Options go in ARGS: make demo ARGS="--framework llamaindex"
VENV ?= .venv
BIN := $(VENV)/bin
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)

.PHONY: help demo test test-slow lint notebooks servers bench

help:
	@echo "make demo       run an agent against the clothing store"
	@echo "make test       run the quick tests"
	@echo "make test-slow  run the slow tests; those that need a real server or a browser skip where it is absent"
	@echo "make lint       run ruff, mypy and import-linter"
	@echo "make notebooks  run the notebooks"
	@echo "make servers    install the real servers for the tests (needs micromamba)"
	@echo "make bench      measure against the goals and the peers; ARGS=--help lists the rows"

demo: $(VENV)/.has-all
	@$(BIN)/apim-tools demo $(ARGS)

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -m "not slow" --numprocesses auto --maxprocesses 4 $(ARGS)

test-slow: $(VENV)/.has-test
	$(BIN)/python -m pytest -m slow $(ARGS)

lint: $(VENV)/.has-all $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff check --select ANN --ignore ANN401 benchmarks .ci
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: $(VENV)/.has-test
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m pytest --nbmake notebooks

servers: | $(BIN)/uv
	PATH="$(abspath $(BIN)):$$PATH" bash .ci/servers .cache/servers

bench: $(VENV)/.has-test $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/uv:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later is needed: install it, or name it with PYTHON=..." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

# uv takes seconds where pip takes minutes, but only pip reads a mirror or a CA from pip's settings.
$(VENV)/.has-%: pyproject.toml | $(BIN)/uv
	@echo "Installing the [$*] extra into $(VENV)" >&2
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[$*]" \
		|| $(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
