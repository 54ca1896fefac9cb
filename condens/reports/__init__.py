"""Reports as text, HTML, LaTeX and Markdown."""
