PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
# The oldest runtimes that the default export is promised for. Python 3.11 is the last to have both.
RUNTIMES := $(VENV)/runtimes
# Most of a slow test is building graphs, on one core.
WORKERS ?= --numprocesses 2 --dist loadfile --no-loadscope-reorder
DEMO := runs/demo

.PHONY: install demo reference readme-photo apk aar lint lint-java test test-quick test-system test-release

install: $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable ".[train,keras-cv,dev]"
	touch $@

$(RUNTIMES)/installed: Makefile | $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --no-project --python 3.11 $(RUNTIMES)
	$(BIN)/uv pip install --quiet --python $(RUNTIMES) 'ai-edge-litert==1.4.*' 'tflite-runtime==2.14.*' 'numpy<2'
	touch $@

demo: install
	rm -rf $(DEMO)
	$(BIN)/crnn synth --out $(DEMO)/train --count 2000 --style segment --pattern '[-]?\d{1,3}\.\d{1,2}'
	$(BIN)/crnn synth --out $(DEMO)/unseen --count 8 --style segment --pattern '[-]?\d{1,3}\.\d{1,2}' --seed 1
	$(BIN)/crnn run $(DEMO)/train --out $(DEMO)/run --minutes 2
	@echo; echo "Labels of eight lines that it has not seen:"; cat $(DEMO)/unseen/labels.tsv
	$(BIN)/crnn read $(DEMO)/unseen --model $(DEMO)/run/model.tflite

reference: install
	$(BIN)/python scripts/generate_reference.py

readme-photo: install
	$(BIN)/python scripts/draw_readme_photo.py

lint-java:
	$(MAKE) -C android_demo lint

apk:
	$(MAKE) -C android_demo apk $(if $(MODEL),MODEL=$(abspath $(MODEL)))

aar:
	$(MAKE) -C android_demo aar

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

test: install
	OMP_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 $(BIN)/pytest $(WORKERS) -m "not system and not release"

test-quick: install
	$(BIN)/pytest -m "not slow and not system and not release"

test-system: install
	$(BIN)/pytest -m system

test-release: $(RUNTIMES)/installed
	$(BIN)/pytest -m release
