PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint vignettes

demo: $(VENV)/.package
	$(BIN)/python vignettes/demo.py build/demo

test: $(VENV)/.test
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Runs every notebook into build/; VIGNETTES=vignettes refreshes the committed outputs.
VIGNETTES ?= build/vignettes
vignettes: $(VENV)/.dev
	$(BIN)/jupyter nbconvert --to notebook --execute --output-dir $(VIGNETTES) \
		--ExecutePreprocessor.record_timing=False vignettes/*.ipynb

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.test $(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
