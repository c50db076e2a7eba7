"""Standings -> pages and data files, and the one writer of the output folder."""
