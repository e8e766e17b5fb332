"""Each model's inputs and outputs, behind one interface that runs in process or on Triton."""
