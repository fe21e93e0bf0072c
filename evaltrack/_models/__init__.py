"""Model specs, presets and baselines."""
