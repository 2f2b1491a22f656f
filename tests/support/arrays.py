import numpy as np


def with_ones(inputs, dtype=np.float64):
    return np.column_stack([inputs, np.ones(len(inputs))]).astype(dtype)
