"""The life of a study: preparing, fitting and logging it, and what later needs its data again."""
