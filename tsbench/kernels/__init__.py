"""Primitives that compute what their torch counterparts do, faster on a CPU or safer under AMP."""
