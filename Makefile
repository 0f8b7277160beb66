PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test peers

demo: .venv/.train
	$(BIN)/seqwise demo

# Two workers share the cores, so OpenMP's idle threads must sleep and not spin.
test: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist loadfile
	.ci/check-wheel

# The other tools that benchmarks/ runs beside Seqwise.
peers: .venv/.installed
	$(INSTALL) --group peers

.venv/.train: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(INSTALL) --editable ".[train]"
	touch $@

.venv/.installed: .venv/.train
	$(INSTALL) --editable ".[all,voices]" --group test
	touch $@
