# PyBullet has wheels only up to Python 3.11, so that one is preferred.
PYTHON ?= $(shell python3.11 -V >/dev/null 2>&1 && echo python3.11 || echo python3)
BIN := .venv/bin
LOWEST := .venv-lowest

.PHONY: train test test-lowest lint install

train: install
	$(BIN)/python train.py $(ARGS)

# Python compiles the modules that are used, once. pip would compile all of them.
unexport PYTHONDONTWRITEBYTECODE
test test-lowest: export PIP_COMPILE := false

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

# Another Numba would overwrite the usual cache of compiled code, so this has its own.
test-lowest: $(LOWEST)/installed
	RAILGRIND_CACHE="$(CURDIR)/$(LOWEST)/cache" $(LOWEST)/bin/python -m pytest --disable-warnings \
		tests/project/test_smoke.py tests/common/test_symbols.py tests/courses/formats/test_gltf.py \
		tests/courses/formats/test_gltf_compression.py tests/courses/formats/test_meshes.py $(ARGS)

# The root folder is the package, so the type and import checks need a link with its name.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	links=$$(mktemp -d) && trap 'rm -r "$$links"' EXIT && ln -s "$(CURDIR)" "$$links/railgrind" && \
	cd "$$links" && \
	"$(CURDIR)/$(BIN)/mypy" --config-file railgrind/pyproject.toml --package railgrind && \
	"$(CURDIR)/$(BIN)/lint-imports" --config railgrind/pyproject.toml --no-cache

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev,sweep]"
	touch $@

# The package comes last, so that a `make install` begun at the same time has built it by then.
$(LOWEST)/installed: pyproject.toml constraints.txt .ci/lowest_versions.py
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python .ci/lowest_versions.py > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --requirement $(LOWEST)/pins.txt pytest hypothesis
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/pins.txt --editable .
	touch $@
