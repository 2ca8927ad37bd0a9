# Each target installs what it needs inside the checkout: uv in .tools, and the project in .venv.

IS_RECENT := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python; do \
	$$name -c '$(IS_RECENT)' 2>/dev/null && echo $$name && break; done)
UV := .tools/bin/uv
INSTALL := $(UV) pip install --quiet --python .venv/bin/python --compile-bytecode --editable .

export UV_CACHE_DIR ?= $(CURDIR)/.tools/cache
export DO_NOT_TRACK := 1
# An editable install is not compiled, so with this set every process would compile the project anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench clean

demo: .venv/pyvenv.cfg
	$(INSTALL)
	.venv/bin/plumbstat demo

# ARGS passes options on, as in `make test ARGS=tests/operations` or `make bench ARGS=regress`.
test: .venv/pyvenv.cfg
	$(INSTALL) --group test
	.venv/bin/python -m pytest -n logical --maxprocesses 4 --dist loadgroup $(ARGS)

lint: .venv/pyvenv.cfg
	$(INSTALL) --group test --group lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: .venv/pyvenv.cfg
	$(INSTALL) --group benchmark
	.venv/bin/python -m benchmarks $(ARGS)

clean:
	rm -rf .tools .venv build dist *.egg-info

.venv/pyvenv.cfg: | $(UV)
	$(UV) venv --quiet --no-python-downloads --python "$$($(PYTHON) -c 'import sys; print(sys.executable)')" .venv

# Debian's Python comes without venv unless python3-venv is installed, so its pip is the second choice.
$(UV):
	@test -n "$(PYTHON)" || { echo "Plumbstat needs Python 3.11 or later. Name one: make PYTHON=/path/to/python"; exit 1; }
	@echo "Installing uv and the libraries. The first time takes a minute or two."
	@if $(PYTHON) -m venv .tools; then .tools/bin/python -m pip install --quiet --disable-pip-version-check "uv>=0.8"; \
	else rm -rf .tools && $(PYTHON) -m pip install --quiet --target .tools "uv>=0.8"; fi
