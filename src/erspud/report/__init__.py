"""Figures and the report page, made from an experiment's summary alone."""
