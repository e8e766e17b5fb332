"""Categorises each nodule and the exam."""
