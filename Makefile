PYTHON ?= python3
VENV ?= .venv
STORE ?= out
BIN := $(VENV)/bin

.PHONY: run test lint docs reference pictures models

run: $(VENV)/.run
ifdef INPUT
	$(BIN)/bitesurv run "$(INPUT)" --store "$(STORE)"
else
	$(BIN)/bitesurv demo --store "$(STORE)"
endif

# The tests start hundreds of processes, which would each compile the package where Python may write
# no bytecode. Many wait for a server, so three at a time keep two cores busy. More threads
# for matrices would only spin.
test: export OPENBLAS_NUM_THREADS = 1
test: $(VENV)/.test
	$(BIN)/python -m compileall -q bitesurv
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# A broken link or a page that no other lists is a warning, and any warning fails the build.
docs: $(VENV)/.test
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs --doctree-dir .cache/docs . site
	cp site/README.html site/index.html

reference: $(VENV)/.test
	$(BIN)/python -m tools.manual.reference

pictures: $(VENV)/.test
	$(BIN)/python -m tools.manual.pictures

# Remakes and measures the bundled models, or those in NAMES. It takes three to six core-hours.
# Left alone, malloc returns each large tensor to the system, and page faults can double that time.
models: export MALLOC_TRIM_THRESHOLD_ = 8000000000
models: export MALLOC_MMAP_MAX_ = 0
models: export MALLOC_ARENA_MAX = 1
models: export TF_CPP_MIN_LOG_LEVEL = 3
models: $(VENV)/.test
	$(BIN)/python -m tools.bundling "$(BITESURV_TEST_DATA)/photos" $(NAMES)

# The oldest DuckDB series that must open the published tables, for the test of that.
.cache/duckdb-1: | $(BIN)/pip
	$(BIN)/pip install --quiet --no-warn-conflicts --only-binary :all: --target $@ duckdb==1.1.3

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[cluster,train,dev]"
	touch $@ $(VENV)/.run
