"""Adds the ANN's and Brock's cancer risks."""
