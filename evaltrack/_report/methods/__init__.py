"""A methods section for a paper. Every sentence follows from the records."""
