"""ml_scheduler's pools are sweepq's."""

from sweepq.pools import BasePool, CounterPool, CUDAPool, DiskPool

__all__ = ["BasePool", "CUDAPool", "CounterPool", "DiskPool"]
