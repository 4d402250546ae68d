"""Local tiles, which read in the input's order and write in the output's."""
