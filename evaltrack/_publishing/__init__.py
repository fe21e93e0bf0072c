"""Turn a record and a comparison into runs, with their figures and pages."""
