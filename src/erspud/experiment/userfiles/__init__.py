"""The matrices and plug-ins that an experiment names."""
