"""A model's record: its predictions, and the files that hold them."""
