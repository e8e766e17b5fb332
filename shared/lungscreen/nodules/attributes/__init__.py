"""The inputs and outputs of the three networks that describe a nodule."""
