"""Recovery on real photographs: blind separation, and dictionaries of patches. Arrays in, arrays out."""
