PYTHON ?= python3
RUN := tests/run
PIP := .venv/bin/pip install --quiet --disable-pip-version-check
LAB := $(RUN) python -m ansible_collections.warmpool.k8s.tests.lab

.PHONY: lab test lint

lab: .venv/.lab  ## Run a lab until Ctrl-C, and print its kubeconfig
	@$(LAB) serve

test: .venv/.test  ## Unit and integration tests
	$(RUN) pytest --numprocesses 2 --dist loadfile

lint: .venv/.test  ## ruff, mypy and ansible-lint
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy --package ansible_collections.warmpool.k8s.plugins
	$(RUN) ansible-lint

.venv/.lab: requirements.txt tests/lab/requirements.txt
	$(PYTHON) -m venv .venv
	$(PIP) 'ansible-core>=2.16' -r requirements.txt -r tests/lab/requirements.txt
	@touch $@

.venv/.test: .venv/.lab tests/requirements.txt
	$(PIP) -r tests/requirements.txt
	@touch $@
