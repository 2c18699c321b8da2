"""Box AP from pycocotools, and IoU and Dice from scikit-learn."""

import contextlib
import io

import numpy as np
from pycocotools import mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn import metrics


def box_ap(truth, results):
    """Each category's AP at IoU 0.5, or None if it has no objects. `results` may be a file's path."""
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = {"info": {}, **truth}
        for number, annotation in enumerate(truth["annotations"], 1):
            annotation.update(id=number, area=1, iscrowd=annotation.get("iscrowd", 0))
        coco.createIndex()
        evaluation = COCOeval(coco, coco.loadRes(results), "bbox")
        evaluation.params.iouThrs = np.array([0.5])
        evaluation.evaluate()
        evaluation.accumulate()
    # The axes are IoU, recall, category, range of areas and limit of detections.
    means = evaluation.eval["precision"][0, :, :, 0, -1].mean(axis=0)
    return [None if ap < 0 else ap for ap in means]


def painted(results):
    """Each image's label map, and each result's area and box, from the results' outlines alone."""
    maps = {}
    for result in results:
        pixels = result["category_id"] * mask.decode(result["segmentation"]).ravel()
        maps[result["image_id"]] = maps.get(result["image_id"], 0) + pixels
    outlines = [result["segmentation"] for result in results]
    areas = [mask.area(outline) for outline in outlines]
    return {"maps": list(maps.values()), "areas": areas, "boxes": mask.toBbox(outlines)}


def figures(sets, labels, masks, classes):
    """The APs of each set, and the overlaps of all the pixels but those labelled 255."""
    labels, masks = np.ravel(labels), np.ravel(masks)
    pair = labels[labels != 255], masks[labels != 255]
    each = {"labels": range(1, classes + 1), "average": None}
    return {
        "aps": [box_ap(**one) for one in sets],
        "iou": metrics.jaccard_score(*pair, **each),
        "dice": metrics.f1_score(*pair, **each),
    }
