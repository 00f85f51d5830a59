import io

import numpy as np
from PIL import Image

from framewake.media.thumbnails import as_jpeg, small_picture
from support.media import picture, write_frame_folder, write_image, write_video


def test_a_thumbnail_is_the_whole_middle_frame(tmp_path):
    frames = [picture(seed) for seed in (1, 0, 2)]
    expected = np.array(Image.fromarray(picture()).resize((36, 24)), int)
    paths = (
        write_image(tmp_path / "a.png"),
        write_video(tmp_path / "a.mp4", frames),
        write_frame_folder(tmp_path / "a", frames),
    )
    for path in paths:
        image = Image.open(
            io.BytesIO(as_jpeg(small_picture(path, 24, still=path.suffix == ".png"), 36)), formats=["JPEG"]
        )
        assert np.abs(np.array(image) - expected).mean() < 7
