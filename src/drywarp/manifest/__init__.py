"""drywarp.toml and drywarp.lock as frozen records."""
