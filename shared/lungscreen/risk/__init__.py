"""Cancer risk: the ANN's inputs, the Brock model, and doubling time."""
