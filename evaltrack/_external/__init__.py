"""Results that no study here made: tables of scores and answers, imports and fitted models."""
