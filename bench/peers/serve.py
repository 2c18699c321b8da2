"""Runs the peers for ../harness/python.ts: a line of JSON in, a line of JSON out."""

import importlib
import json
import os
import signal
import sys
import time
import warnings

import numpy as np
from registry import PEERS, Work, namespace

LIBRARIES = {
    "VLFeat": "vlfeat",
    "OpenCV": "cv2",
    "FAISS": "faiss",
    "scikit-learn": "sklearn",
    "gensim": "gensim",
    "scikit-image": "skimage",
    "NumPy": "numpy",
    "SciPy": "scipy",
}


def revive(fields):
    """Turns one JSON object into an array, if it stands for one, or else into a namespace."""
    if fields.keys() == {"file", "dtype"}:
        return np.fromfile(fields["file"], fields["dtype"])
    if fields.keys() == {"data", "rows", "cols"}:
        return fields["data"].reshape(fields["rows"], fields["cols"])
    if fields.keys() == {"data", "width", "height", "channels"}:
        picture = fields["data"].reshape(fields["height"], fields["width"], -1)
        return picture[:, :, 0] if fields["channels"] == 1 else picture
    return namespace(fields)


def describe(error):
    return f"{type(error).__name__}: {error}"


class Commands:
    def __init__(self):
        self.entered = {}
        self.results = {}

    def versions(self):
        found = {}
        for name, module in LIBRARIES.items():
            try:
                found[name] = importlib.import_module(module).__version__
            except (ImportError, OSError):
                found[name] = "missing"
        # Which kernels the BLAS chose decides most of the peers' times.
        for pool in importlib.import_module("threadpoolctl").threadpool_info():
            if pool["user_api"] == "blas":
                found[pool["internal_api"]] = f"{pool['version']} ({pool.get('architecture')})"
        return found

    def enter(self, task, given):
        self.entered.clear()
        self.results.clear()
        try:
            importlib.import_module(task.partition(".")[0])
        except (ImportError, OSError) as error:
            return {"names": [], "problems": [f"the peers did not run: {describe(error)}"]}
        if task not in PEERS:
            raise LookupError(f"no function is entered for {task}")

        problems = []
        for name, set_up in PEERS[task].items():
            try:
                work = set_up(given)
                if work is not None:
                    self.entered[name] = work if isinstance(work, Work) else Work(work)
            except Exception as error:
                problems.append(f"{name} did not run: {describe(error)}")
        return {"names": list(self.entered), "problems": problems}

    def time(self, name, calls):
        work = self.entered[name]
        start = time.process_time()
        for _ in range(calls):
            self.results[name] = work.run()
        end = time.process_time()
        if work.refund is None:
            return 1000 * (end - start)
        for _ in range(calls):
            work.refund()
        return 1000 * ((end - start) - (time.process_time() - end))

    def answer(self, name, file):
        result = self.entered[name].convert(self.results.pop(name))
        parts = result if isinstance(result, (list, tuple)) else [result]
        np.save(file, np.concatenate([np.ravel(part) for part in parts]).astype(np.float32))


def main():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    warnings.simplefilter("ignore")
    # C libraries print to the standard output, so the replies get a copy of it to themselves.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    commands = Commands()
    for line in sys.stdin:
        try:
            request = json.loads(line, object_hook=revive)
            reply = {"reply": getattr(commands, request.command)(**vars(request.parameters))}
        except Exception as error:
            reply = {"error": describe(error)}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
