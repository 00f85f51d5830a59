"""A tiny synthetic dataset for each task and medium. Each function writes one and gives its entry in params.yaml."""

import numpy as np

from support.media import picture, write_image, write_video

EPISODES = {"n_way": 2, "shots": [1, 2], "episodes": 50, "validation_episodes": 20, "steps": 2, "validate_every": 2}
_SPLITS = ["train"] * 6 + ["val"] * 2 + ["test"] * 2


def _noisy(pixels, seed, noise=25):
    return (pixels + np.random.default_rng(seed).normal(0, noise, pixels.shape)).clip(0, 255).astype(np.uint8)


def images(folder):
    for label, name in enumerate(("cat", "dog", "owl")):
        for n, split in enumerate(_SPLITS):
            mixed = 0.6 * picture(label) + 0.4 * picture([label, n])
            write_image(folder / split / name / f"{n}.png", _noisy(mixed, [label, n]))
    return {"task": "images", "path": str(folder), "augment": {"schedules": 1, "steps": 3}}


def tags(folder):
    """Each tag is a patch of its colour, at some place in a noisy picture."""
    colours, lines = {"red": (255, 0, 0), "green": (0, 255, 0), "sky blue": (0, 128, 255)}, ["path,label,split"]
    for n, split in enumerate(split for split in _SPLITS for _ in range(5)):
        pixels, names = _noisy(picture(), n), [name for bit, name in enumerate(colours) if n >> bit & 1]
        for name in names:
            top, left = 4 * (n % 5), 16 * list(colours).index(name)
            pixels[top : top + 14, left : left + 14] = colours[name]
        write_image(folder / f"{n}.png", pixels)
        lines.append(f"{n}.png,{';'.join(names) or '(none)'},{split}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return {"task": "tags", "path": str(folder / "manifest.csv")}


def videos(folder):
    for label, name in enumerate(("left", "right", "still")):
        for n, split in enumerate(_SPLITS):
            frames = [np.roll(picture([label, n]), (-3, 3, 0)[label] * t, axis=1) for t in range(6)]
            write_video(folder / split / name / f"{n}.mp4", frames)
    return {"task": "videos", "path": str(folder), "clips": {"frames": 3}}


def anomalous_videos(folder):
    lines = ["path,label,split,anomaly_start,anomaly_end"]
    for n, split in enumerate(_SPLITS):
        frames = [_noisy(picture(), [n, t], noise=4) for t in range(40)]
        for t in range(10, 24) if n % 2 else ():
            frames[t][8:20, t : t + 12] = (255, 0, 0)
        write_video(folder / f"{n}.mp4", frames)
        lines.append(f"{n}.mp4,fall,{split},11,24" if n % 2 else f"{n}.mp4,normal,{split},,")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return {"task": "anomaly", "path": str(folder / "manifest.csv")}


def anomalous_stills(folder):
    lines = ["path,label,split,mask"]
    for n, split in enumerate(_SPLITS * 2):
        pixels, mask = _noisy(picture(), n, noise=4), np.zeros((32, 48), np.uint8)
        if n % 2:
            mask[8:20, 10 + n : 22 + n], pixels[8:20, 10 + n : 22 + n] = 255, (255, 0, 0)
            write_image(folder / f"masks/{n}.png", mask)
        write_image(folder / f"{n}.png", pixels)
        lines.append(f"{n}.png,stain,{split},masks/{n}.png" if n % 2 else f"{n}.png,normal,{split},")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return {"task": "anomaly", "medium": "image", "path": str(folder / "manifest.csv")}


def actions(folder):
    for n in range(24):
        write_video(folder / f"{('train', 'val', 'test')[n // 8]}/act_{n // 4}/{n}.mp4", 6, seed=n)
    return {"task": "actions", "path": str(folder), "clips": {"frames": 3, "cached_blocks": 2}, "tsam": EPISODES}
