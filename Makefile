PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test peers

demo: .venv/.installed
	$(BIN)/seqwise demo

test: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest
	.ci/check-wheel

# The other tools that benchmarks/ runs beside Seqwise.
peers: .venv/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --group peers

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[all,voices]" --group test
	touch $@
