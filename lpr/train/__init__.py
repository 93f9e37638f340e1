"""Networks, synthetic plates and the training loop. Needs the `train` extra."""
