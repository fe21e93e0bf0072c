"""From a coded sample to a coded corpus: class shares, and the rows to leave to the model."""
