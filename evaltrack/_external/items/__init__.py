"""Systems that have a score for each item: in tables, or in MLflow's GenAI evaluations."""
