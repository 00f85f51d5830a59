"""Small pictures for the report."""

import io
from itertools import islice
from pathlib import Path

from PIL import Image

from framewake.media.images import is_image, load_picture
from framewake.media.pictures import Resizer
from framewake.media.readers import folder_frames
from framewake.media.sampling import open_video

_LATEST_FRAME = 60  # all frames before it must be decoded


def thumbnail(path: Path, side: int) -> bytes:
    """A square JPEG, `side` pixels wide, of an image's centre. A video gives its middle frame, or else an early one."""
    files, resize = folder_frames(path), Resizer(side, "bicubic")
    if files is None and is_image(path):
        pixels = resize(load_picture(path, side))
    else:
        video = open_video(path, files, side, lambda: None)
        wanted = min(video.expected_length() // 2, _LATEST_FRAME)
        for number, (_, picture) in enumerate(islice(video.frames(), wanted + 1)):
            if number in (0, wanted):  # fewer frames may decode than were expected
                pixels = resize(picture())
    image = Image.fromarray(pixels)
    left, top = (image.width - side) // 2, (image.height - side) // 2
    buffer = io.BytesIO()
    image.crop((left, top, left + side, top + side)).save(buffer, "JPEG", quality=72, optimize=True)
    return buffer.getvalue()
