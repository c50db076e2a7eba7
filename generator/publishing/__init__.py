"""Model cards, and the files that put a site on GitHub Pages."""
