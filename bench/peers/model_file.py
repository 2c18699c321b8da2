"""Opens one of our models: a safetensors file whose metadata holds a tree of its tensors."""

import json
from pathlib import Path

import numpy as np
from registry import namespace


def read_model(file):
    content = Path(file).read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])

    def revive(fields):
        if fields.keys() != {"tensor"}:
            return namespace(fields)
        tensor = header[fields["tensor"]]
        begin, end = tensor["data_offsets"]
        return np.frombuffer(content[start + begin : start + end], "<f4").reshape(tensor["shape"])

    return json.loads(header["__metadata__"]["content"], object_hook=revive)


def read_encoder(file):
    return read_model(file).encoder
