"""Stage 1's resizing, cropping and normalising of a picture of any size, as an ONNX graph."""

import onnx
from onnx import parser

from framewake.recipe import Recipe

_WHOLE = """
    size = Constant <value_ints = [{height}, {width}]> ()
    corner = Constant <value_ints = [0, 0]> ()
"""
# The long side is rounded down, as in media.pictures, and the crop's corner to the even number, as in extract.crops.
_CENTRE = """
    sides = Shape <end = 2> (pixels)
    shortest = ReduceMin (sides)
    resize = Constant <value_int = {resize}> ()
    enlarged = Mul (sides, resize)
    size = Div (enlarged, shortest)
    spare = Sub (size, shape)
    spare_float = Cast <to = 1> (spare)
    half = Constant <value_float = 0.5> ()
    margin = Mul (spare_float, half)
    rounded_margin = Round (margin)
    corner = Cast <to = 7> (rounded_margin)
"""
# Pillow resizes along each axis in turn, and rounds to 8 bits after each.
_ALONG = """
    index{axis} = Constant <value_ints = [{side}]> ()
    length{axis} = Gather (size, index{axis})
    before{axis} = Shape <end = {axis}> ({source})
    after{axis} = Shape <start = {next}> ({source})
    sizes{axis} = Concat <axis = 0> (before{axis}, length{axis}, after{axis})
    resized{axis} = Resize <
        mode = "{mode}", antialias = 1, cubic_coeff_a = -0.5, exclude_outside = 1
    > ({source}, , , sizes{axis})
    rounded{axis} = Round (resized{axis})
    along{axis} = Clip (rounded{axis}, black, white)
"""
_GRAPH = """
<ir_version: 8, opset_import: ["" : {opset}]>
preprocessing (uint8[height, width, 3] pixels) => (float[1, 3, {height}, {width}] normalised) {{
    shape = Constant <value_ints = [{height}, {width}]> ()
    black = Constant <value_float = 0.0> ()
    white = Constant <value_float = 255.0> ()
    {framing}
    planes = Transpose <perm = [2, 0, 1]> (pixels)
    values = Cast <to = 1> (planes)
    first = Constant <value_ints = [0]> ()
    batch = Unsqueeze (values, first)
    {resizing}
    end = Add (corner, shape)
    axes = Constant <value_ints = [2, 3]> ()
    cropped = Slice (along2, corner, end, axes)
    mean = Constant <value = float[3, 1, 1] {{{mean}}}> ()
    deviation = Constant <value = float[3, 1, 1] {{{deviation}}}> ()
    centred = Sub (cropped, mean)
    normalised = Div (centred, deviation)
}}
"""


def preprocessing(recipe: Recipe, opset: int) -> onnx.ModelProto:
    """`pixels` (H, W, 3) uint8 → `normalised` (1, 3, height, width)."""
    info, mode = recipe.backbone, {"bicubic": "cubic", "bilinear": "linear"}[recipe.backbone.interpolation]
    sizes = {"height": info.shape[0], "width": info.shape[1], "resize": info.resize}
    framing = (_WHOLE if getattr(recipe.sampling, "crop", None) == "whole" else _CENTRE).format(**sizes)
    passes = ((3, "batch"), (2, "along3"))
    resizing = "".join(
        _ALONG.format(axis=axis, side=axis - 2, next=axis + 1, mode=mode, source=source) for axis, source in passes
    )
    mean, deviation = (", ".join(f"{255 * value:.6f}" for value in values) for values in (info.mean, info.std))
    text = _GRAPH.format(opset=opset, framing=framing, resizing=resizing, mean=mean, deviation=deviation, **sizes)
    return parser.parse_model(text)
