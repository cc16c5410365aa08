"""How the blocks of ``reports.document`` are printed: as a page, Markdown, LaTeX and pictures."""
