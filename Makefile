BIN := .venv/bin
UV := $(shell command -v uv)

.PHONY: demo quick test test-agents faults lint schema

demo: .venv/.local
	$(BIN)/gskill demo --export-skill out $(ARGS)

# No container, browser or model: the engine, the searches, stored runs and every command's session.
QUICK := tests/core tests/experiment tests/config tests/skills tests/suites tests/journal tests/engine/test_*.py \
	tests/evolve/test_gate.py tests/evolve/test_optimize.py tests/cli/test_session.py

quick: .venv/.dev
	$(BIN)/python -m pytest -n 2 -q -m 'not docker' $(QUICK) $(ARGS)

test: .venv/.dev
	$(BIN)/python -m pytest -n 2 $(ARGS)

test-agents: .venv/.dev
	PYTEST_AGENTS=all $(BIN)/python -m pytest tests/agents tests/llm/relay $(ARGS)

faults: .venv/.dev
	PYTEST_FAULTS=all $(BIN)/python -m pytest tests/faults $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: .venv/.dev
	$(BIN)/python tools/config_schema.py

$(BIN)/python:
	$(if $(UV),uv venv --python '>=3.11' .venv,python3 -m venv .venv)

# uv leaves compiling to the first import, which takes LiteLLM seconds each time it cannot write.
INSTALL := $(if $(UV),uv pip install --compile-bytecode --python $(BIN)/python,$(BIN)/python -m pip install)

.venv/.local: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --quiet --constraint constraints.txt --editable '.[local]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --quiet --constraint constraints.txt --editable '.[local,cluster,gepa,mini,dev]'
	@touch $@
