# Untested: this workflow has passed actionlint, but has never run.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      RAG_MODEL: HuggingFaceTB/SmolLM2-360M-Instruct
      RAG_EMBEDDER: sentence-transformers/all-MiniLM-L6-v2
      RAG_GPU_LAYERS: "0"
      LLAMA_WHEELS: https://abetlen.github.io/llama-cpp-python/whl/${{ startsWith(matrix.os, 'macos') && 'metal' || 'cpu' }}/llama-cpp-python/
      TORCH_WHEELS: https://download.pytorch.org/whl/cpu/torch/
    steps:
      - name: Keep the line endings of the test files
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The installations clone this checkout.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install the tools that tests use
        if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq tesseract-ocr strace jq fzf
      - name: Install
        run: |
          python -m venv .venv
          if [ "$RUNNER_OS" = Windows ]; then bin=Scripts; else bin=bin; fi
          ".venv/$bin/python" -m pip install -c constraints.txt -e ".[dev]" -f "$LLAMA_WHEELS" -f "$TORCH_WHEELS"
          echo "$GITHUB_WORKSPACE/.venv/$bin" >> "$GITHUB_PATH"
      - uses: mamba-org/setup-micromamba@v2
        if: runner.os == 'Linux'
      - name: Install PostgreSQL and pgvector
        if: runner.os == 'Linux'
        run: |
          export PATH="$(dirname "$MAMBA_EXE"):$PATH"
          python tools/postgres.py install
          python tools/programs.py pandoc
      - name: Lint
        if: runner.os == 'Linux' && matrix.python == '3.11'
        run: ruff check . && ruff format --check . && mypy && lint-imports
      - name: Install as users do, then index and ask
        run: python tools/check_install.py --find-links "$LLAMA_WHEELS" --find-links "$TORCH_WHEELS"
      - name: Test
        if: ${{ !cancelled() }}
        run: pytest
