"""Everything that people look at: the terminal summary, notes, figures and the report."""
