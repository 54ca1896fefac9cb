PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-pandas2 test-oldest lint docs vignettes bench

demo: $(VENV)/.package
	$(BIN)/python vignettes/demo.py build/demo

test: $(VENV)/.test
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist loadfile

# The tests that depend most on pandas, again, with its oldest supported version first on the path.
PANDAS2 = 2.2.3
PANDAS2_DIR = build/pandas-$(PANDAS2)
PANDAS2_PYTHON = OMP_NUM_THREADS=1 PYTHONPATH="$(CURDIR)/$(PANDAS2_DIR)" $(BIN)/python
PANDAS2_TESTS = tests/formula tests/saved tests/test_storage.py tests/test_cases.py \
	-k "not new_process and not constants_that_prediction_reads"
test-pandas2: $(VENV)/.test $(PANDAS2_DIR)/.installed
	$(PANDAS2_PYTHON) -c "import pandas; assert pandas.__version__ == '$(PANDAS2)', pandas.__file__"
	$(PANDAS2_PYTHON) -m pytest -q -n 2 --dist loadfile $(PANDAS2_TESTS)

$(PANDAS2_DIR)/.installed: | $(BIN)/python
	$(BIN)/python -m pip install -q --upgrade --target $(PANDAS2_DIR) --no-deps --only-binary :all: \
		pandas==$(PANDAS2) pytz tzdata
	touch $@

# The tests again, in another environment, with every dependency at its lower bound.
test-oldest:
	mkdir -p build
	sed -nE 's/^ +([a-z-]+)(\[.*\])?>=([0-9.]+).*/\1==\3/p' setup.cfg > build/oldest.txt
	$(MAKE) test VENV=build/oldest PIP_OPTIONS="-c build/oldest.txt"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Builds the manual afresh. Any warning, such as a broken link or anchor, fails it.
docs: $(VENV)/.docs
	rm -rf build/docs
	$(BIN)/python -m sphinx -M html . build/docs --conf-dir docs --fail-on-warning --quiet
	@echo "The manual is at build/docs/html/index.html"

# Runs every notebook into build/; VIGNETTES=vignettes refreshes the committed outputs.
VIGNETTES ?= build/vignettes
vignettes: $(VENV)/.dev
	$(BIN)/jupyter nbconvert --to notebook --execute --output-dir $(VIGNETTES) \
		--ExecutePreprocessor.record_timing=False vignettes/*.ipynb

# BENCH=cadet_speed runs one script.
BENCH ?= $(filter-out reference,$(basename $(notdir $(wildcard benchmarks/*.py))))
bench: $(VENV)/.rfcde
	set -e; for name in $(BENCH); do \
		echo "== $$name"; OMP_NUM_THREADS=1 $(BIN)/python benchmarks/$$name.py; done

# rfcde does not declare what it is built with, so no extra can install it.
$(VENV)/.rfcde: $(VENV)/.bench
	$(BIN)/python -m pip install -q Cython setuptools wheel
	$(BIN)/python -m pip install -q --no-build-isolation rfcde
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.test $(VENV)/.docs $(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install -q $(PIP_OPTIONS) -e ".[$*]"
	touch $@
