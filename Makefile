PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: run test lint manual openfoam bench demo-data mlflow viz

run: .venv
	$(BIN)/kedro run

test: .venv
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: .venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports

manual: .venv
	$(BIN)/mkdocs build --quiet

openfoam: .venv
	scripts/install-openfoam

bench: .venv
	$(BIN)/python -m benchmarks $(BENCH)

demo-data: openfoam
	rm -f $(addsuffix /cases/*.flow,$(addprefix data/01_raw/,airnaca airdef nosepat nosereal))
	$(BIN)/kedro run --pipelines simulation

mlflow: .venv
	DO_NOT_TRACK=true $(BIN)/mlflow ui --host 127.0.0.1 --workers 1 --backend-store-uri sqlite:///data/09_tracking/mlflow.db

viz: .venv
	DO_NOT_TRACK=true $(BIN)/kedro viz run --host 127.0.0.1

# A failed install leaves the folder dated before pyproject.toml, so it is tried again.
.venv: pyproject.toml
	$(PYTHON) -m venv .venv
	touch -t 200001010000 .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch .venv
