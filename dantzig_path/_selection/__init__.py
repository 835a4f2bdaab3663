"""The statistics of choosing r, without scikit-learn."""
