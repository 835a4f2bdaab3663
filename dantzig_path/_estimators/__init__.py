"""scikit-learn's protocol around the paths and the rules for r."""
