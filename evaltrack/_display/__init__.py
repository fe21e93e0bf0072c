"""The words, numbers and tables in which results are shown, whatever the medium."""
