"""The ways to cut the training rows into folds. `make.DESIGNS` lists them."""
