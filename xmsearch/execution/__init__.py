"""Starting Ray, dispatching fits and running them. The only importer of Ray."""
