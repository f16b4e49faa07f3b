PYTHON ?= python3
BIN := .venv/bin

.PHONY: repro test setup

repro: setup
	$(BIN)/turnpath run

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt scripts/get_spacy_model.sh
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	sh scripts/get_spacy_model.sh $(BIN)/python
	touch $@
