"""Functions that slide a window over images. Their arguments are PyTorch's. Each takes tensors or plain arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gradwalk.engine.arrays import Array, array
from gradwalk.engine.errors import GradwalkError, at_line
from gradwalk.engine.functions.arguments import floating
from gradwalk.engine.numpy_api.dispatch import composite, note_arguments


@composite
def conv2d(
    input: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1
) -> Array:
    """Slide filters (out, in / groups, height, width) over images (batch, in, height, width), without flipping."""
    images, filters = array(input), array(weight)
    settings = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    note_arguments("conv2d", input=images, weight=filters, bias=None if bias is None else array(bias), **settings)
    if images.ndim == 3:
        return conv2d(images[None], filters, bias, **settings)[0]
    if images.ndim != 4 or filters.ndim != 4 or images.shape[1] != filters.shape[1] * groups or len(filters) % groups:
        message = (
            f"conv2d needs images (batch, in, height, width) and filters (out, in / groups, height, width), "
            f"not {images.shape} and {filters.shape} with groups={groups}."
        )
        raise GradwalkError(at_line(message))
    windows = _windows(images, filters.shape[2:], stride, padding, dilation, 0, "filters")
    (rows, columns), window = windows.shape[4:], math.prod(filters.shape[1:])
    # Each window becomes a column, and each filter a row.
    windows = np.reshape(windows, (len(images), groups, window, rows * columns))
    result = np.reshape(filters, (groups, len(filters) // groups, window)) @ windows
    result = np.reshape(result, (len(images), len(filters), rows, columns))
    return result if bias is None else result + array(bias)[:, None, None]


@composite
def max_pool2d(input: Any, kernel_size: Any, stride: Any = None, padding: Any = 0, dilation: Any = 1) -> Array:
    """The largest element of each window of images (batch, channels, height, width). In a tie, the first wins."""
    images, size = floating(input), tuple(np.broadcast_to(kernel_size, 2).tolist())
    settings = {"stride": size if stride is None else stride, "padding": padding, "dilation": dilation}
    note_arguments("max_pool2d", input=images, kernel_size=size, **settings)
    if images.ndim == 3:
        return max_pool2d(images[None], size, **settings)[0]
    if images.ndim != 4 or min(size) < 1 or isinstance(padding, str) or np.any(2 * np.array(padding) > size):
        message = (
            "max_pool2d needs images (batch, channels, height, width), and padding of at most half a window, "
            f"not {images.shape} with windows of {size} and padding={padding!r}."
        )
        raise GradwalkError(at_line(message))
    windows = _windows(images, size, settings["stride"], padding, dilation, -np.inf, "windows")
    windows = np.reshape(windows, (*images.shape[:2], size[0] * size[1], *windows.shape[4:]))
    return np.take_along_axis(windows, np.argmax(windows, 2, keepdims=True), 2)[:, :, 0]


def _windows(
    images: Array, size: tuple[int, ...], stride: Any, padding: Any, dilation: Any, fill: float, what: str
) -> Array:
    """Every window of `images`, shaped (batch, channels, window's height, window's width, rows, columns)."""
    strides, gaps = np.broadcast_to(stride, 2), np.broadcast_to(dilation, 2)
    if min(*strides, *gaps) < 1:
        raise GradwalkError(at_line(f"stride and dilation must be at least 1, not {stride} and {dilation}."))
    reach = gaps * (np.array(size) - 1)
    if isinstance(padding, str):
        if padding not in ("same", "valid") or (padding == "same" and strides.max() > 1):
            raise GradwalkError(at_line('padding must be a number, a pair, "valid", or "same" with a stride of 1.'))
        margins = [(n // 2, n - n // 2) if padding == "same" else (0, 0) for n in reach]
    else:
        margins = [(n, n) for n in np.broadcast_to(padding, 2)]
    padded = np.pad(images, [(0, 0), (0, 0), *margins], constant_values=fill)
    if min(size) < 1 or np.any(reach >= padded.shape[2:]):
        raise GradwalkError(at_line(f"the {what} {size} do not fit in the images {padded.shape[2:]}."))

    rows, columns = (
        np.arange(0, reach[i] + 1, gaps[i])[:, None] + np.arange(0, padded.shape[2 + i] - reach[i], strides[i])
        for i in range(2)
    )
    return padded[:, :, rows[:, None, :, None], columns[None, :, None, :]]
