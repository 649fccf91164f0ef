PYTHON ?= python3
BIN := .venv/bin
SMALL_MODELS := RAG_MODEL=HuggingFaceTB/SmolLM2-360M-Instruct RAG_EMBEDDER=sentence-transformers/all-MiniLM-L6-v2
QUESTION := "How much notice must I give to end the tenancy?"
# Build only the parts of llama.cpp that are loaded. Add your own flags through CMAKE_ARGS.
LLAMA_FLAGS := -DLLAVA_BUILD=OFF -DCMAKE_PROJECT_INCLUDE=$(CURDIR)/tools/llama-minimal.cmake

.PHONY: install demo demo-small test test-full postgres postgres-stop check-install quality bench reference lock

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	CMAKE_ARGS="$(LLAMA_FLAGS) $(CMAKE_ARGS)" $(BIN)/python -m pip install -c constraints.txt -e ".[dev]"
	$(BIN)/python -m compileall -q rag_cli
	touch $@

# With the best models that this machine can have.
demo: install
	$(BIN)/rag models pull
	$(BIN)/rag index examples/docs --index examples/.rag
	$(BIN)/rag ask $(QUESTION) --index examples/.rag

# An index keeps its embedder, so this has an index of its own.
demo-small: install
	$(SMALL_MODELS) $(BIN)/rag index examples/docs --index .venv/demo-small
	$(SMALL_MODELS) $(BIN)/rag ask $(QUESTION) --index .venv/demo-small

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tools/postgres.py install || echo "The tests of pgvector will be skipped."
	$(BIN)/python tools/programs.py pandoc || echo "The tests with pandoc will be skipped."
	$(BIN)/pytest -n 2 --dist loadgroup

# Drives the command with SmolLM3-3B, which it downloads: 6.2 GB.
test-full: install
	$(BIN)/pytest tests/full_model.py

# Installs PostgreSQL and pgvector with micromamba, starts a server and prints its address. The tests start their own.
postgres: install
	$(BIN)/python tools/postgres.py start

postgres-stop: install
	$(BIN)/python tools/postgres.py stop

# Installs with uv and pipx, from a wheel and from git: make check-install [ARGS="--find-links DIR"]
check-install: install
	$(SMALL_MODELS) $(BIN)/python tools/check_install.py $(ARGS)

.venv-peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	CMAKE_ARGS="$(LLAMA_FLAGS) $(CMAKE_ARGS)" .venv-peers/bin/python -m pip install -r $<
	touch $@

# make bench SET=path/to/a/set [ARGS="--tasks ask --rounds 10 --model NAME"]
bench: install .venv-peers/installed
	$(SMALL_MODELS) $(BIN)/python benchmarks/speed.py $(SET) $(ARGS)

# make quality DATA=path/to/folder/of/sets [ARGS="-n 50 --sets squad everyday --folders handbook -- --model NAME"]
quality: install
	$(SMALL_MODELS) $(BIN)/python benchmarks/quality.py $(DATA) $(ARGS)

reference: install
	$(BIN)/python tools/reference.py > docs/commands.md

# Records the versions in .venv as the tested ones.
lock:
	$(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip | sed 's/+cpu$$//' > constraints.txt
