"""A methods section for a paper. Every sentence follows from the records."""

from evaltrack._report.methods.section import methods_paragraph

__all__ = ["methods_paragraph"]
