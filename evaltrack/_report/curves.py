"""How the folds' learning curves combine into one."""

from evaltrack._metrics.curves import by_size

__all__ = ["by_size"]
