"""Our files, as Python's own libraries read them."""

import csv

import numpy as np
from safetensors import safe_open


def read_features(vectors, rows):
    array = np.load(vectors)
    with open(rows, newline="", encoding="utf-8") as text:
        return {"type": str(array.dtype), "vectors": array, "rows": list(csv.DictReader(text))}


def read_safetensors(file):
    with safe_open(file, framework="numpy") as opened:
        tensors = {name: opened.get_tensor(name) for name in opened.keys()}
        return {"metadata": opened.metadata(), "tensors": tensors}
