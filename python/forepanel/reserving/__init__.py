"""Loss reserving: triangles, the models that complete them, and held-out cells."""

from forepanel.reserving.triangle import Triangle

__all__ = ["Triangle"]
