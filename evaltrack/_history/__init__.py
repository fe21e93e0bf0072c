"""How a study's rows came to be labelled, from what the tracker knows of earlier commands."""
