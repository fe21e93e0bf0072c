"""The only code that imports mlflow: write a record, find it, and read it back."""
