"""The fits of a study: computation only. Nothing here imports mlflow."""
