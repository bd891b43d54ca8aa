"""Other packages' and authors' methods, behind the same contract and scorer. See docs/peers.md."""
