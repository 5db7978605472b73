PYTHON ?= python3

.PHONY: run test setup

run: setup
	.venv/bin/tilewright tune configs/quickstart.yaml

test: .venv/has-dev
	.venv/bin/pytest -n auto

setup: .venv/has-package

.venv/has-package: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --no-compile --editable .
	touch $@

.venv/has-dev: .venv/has-package
	.venv/bin/pip install --quiet --no-compile --editable '.[dev]'
	touch $@
