"""Numba kernels: free functions over arrays. They check no bounds, so their callers do."""
