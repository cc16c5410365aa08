"""Users' own classes and functions: finding them, hashing them and carrying them to workers."""
