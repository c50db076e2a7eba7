"""Run -> Report, and Reports -> Boards. Pure functions on numpy arrays."""
