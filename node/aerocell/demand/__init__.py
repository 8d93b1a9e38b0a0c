"""Where vehicles are expected, on a grid and without ids."""
