"""Solutions and pseudocosts from earlier solves of one model."""
