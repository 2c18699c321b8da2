"""imagededup on a folder: `hashes.py hash FOLDER` or `hashes.py time FOLDER`. Prints JSON."""

import json
import os
import sys
import types

# Importing the network would download its weights. The hashes do not use it.
sys.modules["imagededup.methods.cnn"] = types.SimpleNamespace(CNN=None)

from imagededup.methods import AHash, DHash, PHash, WHash


def hashes(folder):
    """For each method, each file's hash in hexadecimal."""
    return {
        Method.__name__: Method(verbose=False).encode_images(folder, num_enc_workers=1)
        for Method in (PHash, DHash, AHash, WHash)
    }


def cpu_seconds(folder):
    """From files to duplicates with pHash, in this process and its worker, without the imports."""
    start = sum(os.times()[:4])
    method = PHash(verbose=False)
    encodings = method.encode_images(folder, num_enc_workers=1)
    method.find_duplicates(encoding_map=encodings, num_dist_workers=1)
    return sum(os.times()[:4]) - start


if __name__ == "__main__":
    command, folder = sys.argv[1:]
    json.dump({"hash": hashes, "time": cpu_seconds}[command](folder), sys.stdout)
