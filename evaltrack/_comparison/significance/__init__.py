"""The tests for two models. Each formula stands as on paper, and every p is two-sided."""
