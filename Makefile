PYTHON ?= python3
BIN := .venv/bin
NATIVE := setup.py tools/library_build.py $(shell find sptstore formats tools/kit \
	-name '*.pyx' -o -name '*.px[di]' -o -name '*.h' -o -name '*.in')
CYTHON := $(shell find sptstore formats tools tests examples -name '*.pyx' -o -name '*.px[di]')

.PHONY: demo test sanitize fuzz lint benchmark build clean

demo: build
	$(BIN)/sptstore info examples/ring.mtx
	$(BIN)/sptstore convert examples/ring.mtx build/ring.tns --layout csr --force
	@cat build/ring.tns

test: build .venv/with-test
	$(BIN)/python -m pytest $(ARGS)

sanitize: build .venv/with-test
	$(BIN)/python -m tools.sanitize $(ARGS)

fuzz: build
	$(BIN)/python -m tools.fuzz $(ARGS)

lint: build .venv/with-lint .venv/with-benchmark
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(CYTHON)
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/python -m tools.check_imports

benchmark: build .venv/with-benchmark
	$(BIN)/python -m tools.benchmark $(ARGS)

build: .venv/built

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $$($(BIN)/python -c 'import tomllib; \
		print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"])')
	@touch $@

.venv/built: .venv/ready $(NATIVE)
	@echo "Compiling; the first time takes about two minutes."
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	@touch $@

.venv/with-%: .venv/ready | .venv/built
	$(BIN)/pip install --quiet --no-build-isolation --editable '.[$*]'
	@touch $@

clean:
	rm -rf .venv build *.egg-info sptstore/lib
	find sptstore -name '*.so' -delete
