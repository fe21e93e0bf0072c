"""A saved model on new rows: its answers, and which of the rows its study had."""
