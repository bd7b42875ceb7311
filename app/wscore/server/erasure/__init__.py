"""Erasing decisions and rows, when asked or by age."""
