"""COCO's masks, as pycocotools draws and encodes them."""

import numpy as np
from pycocotools import mask as coco


def rasterise(objects, width, height):
    """The pixels and the compressed counts of each object, which is {"polygons": ...} or {"counts": ...}."""
    results = []
    for one in objects:
        if "polygons" in one:
            encoded = coco.merge(coco.frPyObjects(one["polygons"], height, width))
        else:
            encoded = coco.frPyObjects({"size": [height, width], **one}, height, width)
        results.append({"pixels": np.ravel(coco.decode(encoded)), "text": encoded["counts"].decode()})
    return results
