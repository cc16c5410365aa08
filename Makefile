PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n 2 --dist loadfile
MARKED := slow or browser or cluster or deep

.PHONY: demo test test-marked lint benchmarks

demo: $(VENV)/.installed
	$(BIN)/xmsearch run quickstart

test: $(VENV)/.installed-test
	$(PYTEST) -m "not ($(MARKED))"

# The rest of the tests. Each skips without its tools: PyTorch, Chromium, LaTeX, PostgreSQL, root.
test-marked: $(VENV)/.installed-test
	$(PYTEST) -m "$(MARKED)"

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/.installed-benchmarks $(VENV)/.installed-deep
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[$*]'
	touch $@
