"""What each section of the report says: a module a section, which gives the blocks of ``reports.document``."""
