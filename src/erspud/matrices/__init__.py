"""Matrices that users bring, in memory or in files, checked and labelled."""
