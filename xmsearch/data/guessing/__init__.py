"""The guesses of `init`: which files are views, labels and a split. The study file states each one."""
