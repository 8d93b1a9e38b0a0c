PYTHON ?= python3
BIN := .venv/bin
PROTOS := $(wildcard proto/aerocell/wire/*.proto)
PROTOC := PATH="$(BIN):$$PATH" python -m grpc_tools.protoc -Iproto
PROTO_OUT ?= node

.PHONY: demo test lint proto endurance

demo: .venv/tools.installed
	$(BIN)/aerocell demo

test: .venv/dev.installed
	$(BIN)/pytest

# In a network of its own, so that no fault touches this machine's. It needs root and iproute2.
endurance: .venv/dev.installed
	unshare --net $(BIN)/pytest -m long -s tests/endurance $(if $(ONLY),-k "$(ONLY)")

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

proto: .venv/dev.installed
	$(PROTOC) --python_out=$(PROTO_OUT) --mypy_out=quiet:$(PROTO_OUT) $(PROTOS)
	$(PROTOC) --grpc_python_out=$(PROTO_OUT) --mypy_grpc_out=quiet:$(PROTO_OUT) \
		$$(grep -l '^service' $(PROTOS))

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
