"""The JSON Schema of drywarp.toml."""
