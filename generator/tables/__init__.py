"""Columns, defined once, and the formats of a table: Markdown, LaTeX and CSV."""
