"""Frozen data, options, errors and the protocols that the engine knows."""
