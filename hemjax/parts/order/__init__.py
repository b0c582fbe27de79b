"""The order of a model's columns and rows."""
