"""Values as strict JSON can hold them."""

import math
from typing import Any

import numpy as np


def strict(value: Any) -> Any:
    """Plain Python values, with None for an undefined number."""
    if isinstance(value, np.ndarray | np.generic):
        return strict(value.tolist())
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
