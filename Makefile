PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test test-kernel test-system lint starter benchmarks

demo: $(READY)
	$(BIN)/penproof demo

test: $(READY)
	$(BIN)/pytest -n auto -m "not system"

test-kernel: $(READY)
	$(BIN)/pytest tests/kernel

test-system: $(READY)
	$(BIN)/pytest -m system --ignore tests/kernel

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

starter: $(READY)
	$(BIN)/penproof-train starter --out edge/starter --overwrite

benchmarks: $(READY)
	$(BIN)/python -m benchmarks

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[trainer,cluster,dev]"
	touch $@
