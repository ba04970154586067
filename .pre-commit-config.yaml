# The tools come from .venv, at the versions in constraints.txt: run `make setup` first.
exclude: ^tests/cases/
repos:
  - repo: local
    hooks:
      - { id: ruff-check, name: ruff check, language: system, entry: .venv/bin/ruff check, types: [python] }
      - { id: ruff-format, name: ruff format, language: system, entry: .venv/bin/ruff format, types: [python] }
      - { id: codespell, name: codespell, language: system, entry: .venv/bin/codespell, types: [text] }
      - { id: check-toml, name: TOML syntax, language: system, entry: .venv/bin/check-toml, types: [toml] }
      - { id: check-yaml, name: YAML syntax, language: system, entry: .venv/bin/check-yaml, types: [yaml] }
      - { id: large-files, name: large files, language: system, entry: .venv/bin/check-added-large-files }
      - { id: generated, name: generated files, language: system, entry: .venv/bin/drywarp generate --check, pass_filenames: false }
