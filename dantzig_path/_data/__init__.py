"""Reads and checks what users pass, once."""
