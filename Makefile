PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test test-slurm record lint install

run: $(INSTALLED)
	$(BIN)/erspud run config/demo.yaml

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

# Starts and stops a one-node Slurm of its own, as root. See docs/cluster.md.
test-slurm: $(INSTALLED)
	$(BIN)/pytest tests/workflow/cluster/on_slurm.py

# After a change of the code: the golden numbers of any new revision, then the fingerprints. See docs/format.md.
record: $(INSTALLED)
	ERSPUD_RECORD=1 $(BIN)/pytest tests/experiment/test_golden.py

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	PATH="$(CURDIR)/$(BIN):$$PATH" snakefmt --check Snakefile workflow examples

install: $(INSTALLED)

$(INSTALLED): envs/requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement envs/requirements.txt --editable .
	touch $@
