"""Archives for papers: packing an experiment into a BagIt zip, and verifying one."""
