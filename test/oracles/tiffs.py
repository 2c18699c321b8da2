"""TIFFs as tifffile writes them."""

import itertools
import os

import numpy as np
import tifffile


def write_layouts(folder, data, width, height, channels):
    """One picture of several channels, in each codec, type and byte order. Returns the names."""
    picture = np.reshape(data, (height, width, channels))
    names = []
    for dtype, codec, order in itertools.product(
        ["uint8", "int16", "float16", "float64"], ["lzw", "zstd", "zlib", "packbits"], "<>"
    ):
        is_planar = len(names) % 3 == 0
        names.append(f"{dtype}-{codec}-{'big' if order == '>' else 'little'}.tif")
        tifffile.imwrite(
            os.path.join(folder, names[-1]),
            (np.moveaxis(picture, 2, 0) if is_planar else picture).astype(dtype),
            byteorder=order,
            compression=codec,
            predictor=codec in ("lzw", "zstd", "zlib"),
            photometric="minisblack",
            planarconfig="separate" if is_planar else "contig",
            tile=(16, 32) if len(names) % 4 == 0 else None,
        )
    return names


def write_stacks(folder):
    """Two times, three depths and two channels. A plane's value is 100 t + 10 z + c. Returns the names."""
    t, z, c = np.indices((2, 3, 2))
    stack = np.broadcast_to((100 * t + 10 * z + c)[..., None, None], (2, 3, 2, 32, 32)).astype("uint16")
    channel_first = np.moveaxis(stack, 2, 0)
    files = {
        "imagej.tif": (stack, dict(imagej=True, metadata={"axes": "TZCYX"})),
        "imagej-one-directory.tif": (stack, dict(imagej=True, truncate=True, metadata={"axes": "TZCYX"})),
        "channel-fastest.ome.tif": (stack, dict(metadata={"axes": "TZCYX"})),
        "channel-slowest.ome.tif": (channel_first, dict(bigtiff=True, metadata={"axes": "CTZYX"})),
        "shaped-one-directory.tif": (stack, dict(truncate=True, metadata={"axes": "TZCYX"})),
        "shaped.tif": (channel_first, dict(compression="lzw", metadata={"axes": "CTZYX"})),
    }
    for name, (array, options) in files.items():
        tifffile.imwrite(os.path.join(folder, name), array, photometric="minisblack", **options)
    with tifffile.TiffWriter(os.path.join(folder, "pyramid.ome.tif")) as writer:
        options = dict(tile=(16, 16), photometric="minisblack")
        writer.write(stack, subifds=1, metadata={"axes": "TZCYX"}, **options)
        writer.write(stack[..., ::2, ::2], subfiletype=1, **options)
    with tifffile.TiffWriter(os.path.join(folder, "series.tif")) as writer:
        for time in stack:
            writer.write(time, photometric="minisblack", metadata={"axes": "ZCYX"})
    return [*files, "pyramid.ome.tif", "series.tif"]
