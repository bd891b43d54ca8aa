"""Evidence, from Y alone, that an unmixing matrix is right."""
