"""Stage 1's resizing, cropping and normalising of pictures of any size, as an ONNX graph."""

import onnx
from onnx import parser

from framewake.recipe import Recipe

_WHOLE = """
    size = Constant <value_ints = [{height}, {width}]> ()
    corner = Constant <value_ints = [0, 0]> ()
"""
# The long side is rounded down, as in media.pictures, and the crop's corner to the even number, as in extract.crops.
_CENTRE = """
    sides = Shape <start = -3, end = -1> (picture)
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
_PLAIN = ("uint8[] pixels", "picture = Cast <to = 1> (pixels)")
# As in media.levels: the range is stretched to 8 bits, and what is no number counts as 0.
_DEEP = (
    "optional(uint8[]) pixels, optional(float[]) values",
    """
    is_deep = OptionalHasElement (values)
    picture = If (is_deep) <
        then_branch = deep () => (float[] coloured) {{
            raw = OptionalGetElement (values)
            least = Constant <value_float = {black:.9e}> ()
            gain = Constant <value_float = {gain:.9e}> ()
            three_bands = Constant <value_ints = [1, 1, 3]> ()
            magnitude = Abs (raw)
            largest = Constant <value_float = 3e38> ()
            is_finite = Less (magnitude, largest)
            finite = Where (is_finite, raw, black)
            shifted = Sub (finite, least)
            stretched = Mul (shifted, gain)
            levels = Round (stretched)
            clipped = Clip (levels, black, white)
            coloured = Expand (clipped, three_bands)
        }},
        else_branch = plain () => (float[] widened) {{
            given = OptionalGetElement (pixels)
            widened = Cast <to = 1> (given)
        }}
    >
    """,
)
_GRAPH = """
<ir_version: 8, opset_import: ["" : {opset}]>
preprocessing ({inputs}) => (float[?, 3, {height}, {width}] normalised, int64[?] batch_shape) {{
    shape = Constant <value_ints = [{height}, {width}]> ()
    black = Constant <value_float = 0.0> ()
    white = Constant <value_float = 255.0> ()
    {reading}
    {framing}
    batch_shape = Shape <end = -3> (picture)
    picture_shape = Shape <start = -3> (picture)
    any_number = Constant <value_ints = [-1]> ()
    four_axes = Concat <axis = 0> (any_number, picture_shape)
    pictures = Reshape (picture, four_axes)
    batch = Transpose <perm = [0, 3, 1, 2]> (pictures)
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
    """`pixels` uint8 (N, H, W, 3) or (H, W, 3) → `normalised` (N or 1, 3, height, width) and `batch_shape`, [N] or [].

    A recipe with a `value_range` takes either that or `values`, a deeper file's own numbers: float32, in 1 or 3 bands.
    """
    inputs, reading = _PLAIN
    if value_range := recipe.sampling.value_range:
        black, white = value_range[:2]
        inputs, reading = _DEEP[0], _DEEP[1].format(black=black, gain=255 / (white - black))
    info, mode = recipe.backbone, {"bicubic": "cubic", "bilinear": "linear"}[recipe.backbone.interpolation]
    sizes = {"height": info.shape[0], "width": info.shape[1], "resize": info.resize}
    framing = (_WHOLE if recipe.sampling.crop == "whole" else _CENTRE).format(**sizes)
    passes = ((3, "batch"), (2, "along3"))
    resizing = "".join(
        _ALONG.format(axis=axis, side=axis - 2, next=axis + 1, mode=mode, source=source) for axis, source in passes
    )
    mean, deviation = (", ".join(f"{255 * value:.6f}" for value in values) for values in (info.mean, info.std))
    parts = {"inputs": inputs, "reading": reading, "framing": framing, "resizing": resizing}
    text = _GRAPH.format(opset=opset, mean=mean, deviation=deviation, **parts, **sizes)
    return parser.parse_model(text)
