"""Our files, as Python's own libraries read them."""

import csv

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from safetensors import safe_open
from sklearn.datasets import load_svmlight_file


def read_features(vectors, rows):
    array = np.load(vectors)
    with open(rows, newline="", encoding="utf-8") as text:
        return {"type": str(array.dtype), "vectors": array, "rows": list(csv.DictReader(text))}


def read_safetensors(file):
    with safe_open(file, framework="numpy") as opened:
        tensors = {name: opened.get_tensor(name) for name in opened.keys()}
        return {"metadata": opened.metadata(), "tensors": tensors}


def read_tables(stem):
    """For each reader: how many numbers differ from the .npy file's, and the names of the rows."""
    wanted = np.load(f"{stem}.npy")
    parquet = pq.read_table(f"{stem}.parquet")
    frame = pd.read_parquet(f"{stem}.parquet")
    text = pd.read_csv(f"{stem}.csv", dtype={"label": str, "id": str}, keep_default_na=False)
    lines = pd.read_json(f"{stem}.jsonl", lines=True, dtype=False, precise_float=True)
    sparse, labels = load_svmlight_file(f"{stem}.libsvm", dtype=np.float32)
    found = {
        "pyarrow": parquet["features"].to_pylist(),
        "pandas, Parquet": np.stack(frame["features"]),
        "pandas, CSV": text.filter(regex=r"^f\d+$"),
        "pandas, JSON Lines": lines["features"].tolist(),
        "scikit-learn": sparse.toarray(),
    }
    tables = {"parquet": frame, "csv": text, "jsonl": lines}
    return {
        "shape": wanted.shape,
        "differences": {
            name: int((np.asarray(rows, np.float32) != wanted).sum()) for name, rows in found.items()
        },
        "names": {name: one[["path", "label", "id"]].values for name, one in tables.items()},
        "labels": labels,
        "groups": pq.ParquetFile(f"{stem}.parquet").num_row_groups,
        "hashes": [
            pq.read_metadata(f"{stem}.parquet").metadata[b"hyperfeatures.model"].decode(),
            lines["model"][0],
        ],
    }
