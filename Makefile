PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint bench windows messages pictures pins

# ARGS="--port 8080" passes options on.
run: $(VENV)/.compiled
	$(BIN)/gabp serve $(ARGS)

test: $(VENV)/.test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python benchmarks/speed.py $(ARGS)

# Under Wine. The script says what it needs.
windows: $(VENV)/.test
	.ci/windows

# Adds new ids to the Chinese catalogue.
messages: $(VENV)/.test
	$(BIN)/python tests/support/catalogue.py

# Takes the manual's pictures again. Needs Chromium.
pictures: $(VENV)/.bench
	PYTHONPATH=tests $(BIN)/python -m support.pictures

# Needs uv.
pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# So that the first job does not wait for the compiler.
$(VENV)/.compiled: $(VENV)/.run
	$(BIN)/python -m gabp.learning.warming
	@touch $@

$(VENV)/.run: EXTRAS :=
$(VENV)/.test: EXTRAS := [test,lint]
$(VENV)/.bench: EXTRAS := [test,bench]
$(VENV)/.run $(VENV)/.test $(VENV)/.bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".$(EXTRAS)"
	@touch $@
