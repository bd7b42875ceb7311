# Needs only Python 3.11 or later. Everything is installed into .venv, at pinned versions.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PIN := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: run test test-slow lint bench pins

# Each of these takes more arguments in ARGS, as in: make run ARGS="--port 9000"
run: $(VENV)/runtime.installed
	$(BIN)/wscore serve --demo $(ARGS)

test: $(VENV)/dev.installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

test-slow: $(VENV)/dev.installed
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m slow $(ARGS)

bench: $(VENV)/dev.installed
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# After a change to the dependencies in pyproject.toml. This one needs uv.
pins:
	$(PIN) --extra dev --output-file requirements/dev.txt $(ARGS)
	$(PIN) --constraint requirements/dev.txt --output-file requirements/runtime.txt

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("wscore needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/%.installed: requirements/%.txt pyproject.toml $(VENV)/pyvenv.cfg
	@echo "Installing the pinned packages. The first time, this takes a minute or two."
	$(INSTALL) --requirement $<
	$(INSTALL) --no-deps --editable .
	@touch $@
