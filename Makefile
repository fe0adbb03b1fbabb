PYTHON ?= python3
EXTRAS ?=
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/has-base $(addprefix .venv/has-,$(EXTRAS))

demo: install
	$(BIN)/foreshock demo

test: install .venv/has-dev
	$(BIN)/pytest

lint: install .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-base: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e .
	@touch $@

.venv/has-%: .venv/has-base
	$(BIN)/pip install --quiet -c constraints.txt -e '.[$*]'
	@touch $@
