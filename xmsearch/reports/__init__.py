"""Tables, tests, figures and pages, made from a study's record alone."""
