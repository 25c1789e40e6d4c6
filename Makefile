# Each target sets up what it needs, inside this folder and the user's cache, without root.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
INSTALLED := .venv/.installed
QUICK := -n auto -m "not slow and not docker"

.PHONY: demo test test-lowest test-newest test-slow test-docker lint docs bench fuzz setup clean

demo: setup
	$(BIN)/driveprint up --backend rtl $(ARGS)

test: setup
	$(BIN)/pytest $(QUICK) $(ARGS)

# The quick tests on the oldest Python, with each dependency at its lower bound.
test-lowest: setup
	$(UV) venv --quiet --clear --python 3.11 .tools/lowest
	$(UV) pip compile --quiet --python .tools/lowest --resolution lowest-direct --no-deps \
		pyproject.toml > .tools/lowest/requirements.txt
	$(UV) pip install --quiet --python .tools/lowest --compile-bytecode --editable '.[dask]' \
		--group dev --requirements .tools/lowest/requirements.txt
	.tools/lowest/bin/pytest $(QUICK) $(ARGS)

# The quick tests on the newest Python, with the locked dependencies.
test-newest: setup
	UV_PROJECT_ENVIRONMENT=.tools/newest \
		$(UV) sync --quiet --locked --python 3.13 --compile-bytecode --extra dask
	.tools/newest/bin/pytest $(QUICK) $(ARGS)

test-slow: setup
	$(BIN)/pytest -n auto -m "slow and not docker" $(ARGS)

test-docker: setup
	$(BIN)/pytest -m docker $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m driveprint_hdl.lint

# The manual as a searchable site, in build/site. A broken link or an unlisted page fails it.
docs: $(INSTALLED)
	$(BIN)/mkdocs build --strict

bench: setup
	$(UV) sync --locked --inexact --all-groups --all-extras
	$(BIN)/python benchmarks/run.py $(ARGS)

fuzz: setup
	$(UV) sync --locked --inexact --group fuzz
	$(BIN)/python tests/fuzz/parsers.py $(ARGS)

setup: $(INSTALLED)
	$(BIN)/python -m compileall -q lib proto services cli hdl
	$(BIN)/driveprint hdl setup

$(INSTALLED): pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --inexact --compile-bytecode --extra dask --extra simulator --extra mf4
	touch $@

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check uv

clean:
	rm -rf .venv .tools
