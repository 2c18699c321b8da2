"""call.py MODULE FUNCTION: keyword arguments as JSON on stdin, and the result on stdout.

Lists of numbers arrive as float64 arrays, and arrays may be returned.
"""

import importlib
import json
import sys

import numpy as np


def as_array(value):
    is_numeric = isinstance(value, list) and np.asarray(value).dtype.kind in "if"
    return np.asarray(value, dtype=np.float64) if is_numeric else value


module, name = sys.argv[1:]
keywords = {key: as_array(value) for key, value in json.load(sys.stdin).items()}
result = getattr(importlib.import_module(module), name)(**keywords)
json.dump(result, sys.stdout, default=lambda array: array.tolist(), allow_nan=False)
