"""Comparing an exam with the same patient's earlier ones."""
