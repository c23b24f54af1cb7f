PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test test-system lint

demo: $(READY)
	$(BIN)/penproof demo

test: $(READY)
	$(BIN)/pytest -n auto -m "not system"

test-system: $(READY)
	$(BIN)/pytest -m system

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[trainer,dev]"
	touch $@
