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
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 10

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt scripts/get_spacy_model.sh
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	sh scripts/get_spacy_model.sh $(BIN)/python
	touch $@
