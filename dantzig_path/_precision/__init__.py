"""Sparse precision matrices by CLIME: one Dantzig problem per variable."""
