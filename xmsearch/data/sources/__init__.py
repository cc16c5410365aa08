"""Each source reads its files into a ``Collection``."""
