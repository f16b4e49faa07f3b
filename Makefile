PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install
PYTEST_ARGS ?= --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 10

# The newest Python that pyproject.toml allows, and the environment that test-latest builds with it.
LATEST_PYTHON ?= python3.13
LATEST_VENV ?= .venv-latest
LATEST_INSTALL ?= $(LATEST_VENV)/bin/python -m pip install --upgrade-strategy eager

AVSD_FILE ?= $(TURNPATH_DATA)/avsd/valid_set4DSTC7-AVSD.json
NOESIS_FILE ?= $(TURNPATH_DATA)/ubuntu_irc/ubuntu_irc_dev.json.gz
LABELLED ?= $(TURNPATH_DATA)/labelled

.PHONY: repro test test-latest lint lint-web pytest bench bench-long setup

repro: setup
	$(BIN)/turnpath run

test: lint lint-web pytest

lint: .venv/.packages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Biome comes through npx. Without Node.js the page's sources are not linted, except in CI.
lint-web:
ifeq ($(shell command -v npx)$(TURNPATH_REQUIRE_BROWSER),)
	@echo "npx is not on PATH, so the page's script and styles are not linted."
else
	cd turnpath/explain/web && npx --yes @biomejs/biome@2.6.11 ci --error-on-warnings
endif

pytest: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest $(PYTEST_ARGS)

# Each run upgrades every library, and points the environment at this checkout.
test-latest: $(LATEST_VENV)/bin/python
	$(LATEST_INSTALL) --quiet --upgrade --editable '.[dev,pyg,ray,video]'
	sh scripts/get_spacy_model.sh $(LATEST_VENV)/bin/python
	OMP_NUM_THREADS=1 $(LATEST_VENV)/bin/pytest $(PYTEST_ARGS)

$(LATEST_VENV)/bin/python:
	@command -v $(LATEST_PYTHON) >/dev/null || { \
		echo "$(LATEST_PYTHON) was not found. Install it, or run make test-latest LATEST_PYTHON=PATH."; \
		exit 1; }
	$(LATEST_PYTHON) -m venv $(LATEST_VENV)

bench: setup
	rm -rf .bench
	$(BIN)/python -m benchmarks "$(AVSD_FILE)" "$(NOESIS_FILE)" .bench

bench-long: setup
	$(BIN)/python -m benchmarks.long_dialogues "$(LABELLED)"
	$(BIN)/python -m benchmarks.conversation "$(LABELLED)"

setup: .venv/.installed

.venv/.packages: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --quiet --constraint constraints.txt --editable '.[dev,pyg,ray,video]'
	touch $@

.venv/.installed: .venv/.packages scripts/get_spacy_model.sh
	sh scripts/get_spacy_model.sh $(BIN)/python
	touch $@
