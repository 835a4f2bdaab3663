"""Chooses r, and speaks scikit-learn's protocol."""
