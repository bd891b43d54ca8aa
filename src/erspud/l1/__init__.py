"""The program min ‖wᵀY‖₁ subject to rᵀw = 1, for many r on one Y."""
