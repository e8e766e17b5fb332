"""Scoring exported models on patients that they never saw. Needs the extra `evaluate`, and no TensorFlow."""
