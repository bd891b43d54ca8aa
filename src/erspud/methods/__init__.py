"""Methods that turn Y into candidates or factors. They take arrays, and never see A or X."""
