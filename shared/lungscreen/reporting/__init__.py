"""The report: its words, its pictures, and its formats."""
