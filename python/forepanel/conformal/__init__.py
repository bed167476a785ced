"""Conformal intervals for panels. The public names are those of `forepanel` itself."""
