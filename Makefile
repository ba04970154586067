PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: setup fmt lint test docs demo tilekit corpus bench

setup: .venv/.test .venv/.lint

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra, so that the demo does not wait for the test tools. The sources are compiled as
# an ordinary install would do it, since Python may be told not to write bytecode itself.
.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	$(BIN)/python -m compileall -q src
	touch $@

fmt: .venv/.lint
	ruff check --fix-only .
	ruff format .

lint: .venv/.lint
	ruff check .
	ruff format --check .
	mypy
	lint-imports

test: .venv/.test
	pytest --numprocesses auto --dist worksteal

docs: .venv/.lint
	python scripts/command_reference.py > docs/commands.md

demo: .venv/.compile
	examples/tilekit/demo.sh

tilekit: .venv/.test
	drywarp -C examples/tilekit generate --check
	drywarp -C examples/tilekit check

corpus: .venv/.test
	python -m benchmarks.corpus
	python -m benchmarks.mutation
	python -m benchmarks.emulated_corpus
	python -m benchmarks.race_mutation
	python -m benchmarks.cuda_corpus
	python -m benchmarks.runtime_corpus
	python -m benchmarks.installation
	python -m benchmarks.faults
	FULL_SWEEPS=1 pytest tests/binary/test_damage.py tests/sources/test_crashes.py tests/sources/test_against_rebase.py
	FULL_SWEEPS=1 pytest tests/emulator
	python -m benchmarks.tilekit_mutation

bench: .venv/.test
	python -m benchmarks.startup
	python -m benchmarks.scan
	python -m benchmarks.explain
	python -m benchmarks.sources
	python -m benchmarks.check_speed
	python -m benchmarks.plan
	python -m benchmarks.emulate
	python -m benchmarks.ptx
	python -m benchmarks.run
	python -m benchmarks.html_page
