"""The benchmarks that can be downloaded, and the download of one file.

Addresses, sizes and checksums are those that TensorFlow Datasets records. torchvision has the same addresses for
Flowers-102, and says that Stanford Cars is no longer online.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from framewake.errors import FramewakeError
from framewake.params import Task


@dataclass(frozen=True)
class RemoteFile:
    url: str
    size: int  # in bytes
    sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Download:
    task: Task
    terms: str
    files: tuple[RemoteFile, ...]


_FLOWERS = "https://www.robots.ox.ac.uk/~vgg/data/flowers/102/"
_DOGS = "http://vision.stanford.edu/aditya86/ImageNetDogs/"
DOWNLOADS = {
    "flowers102": Download(
        "images",
        f"By Nilsback and Zisserman; cite their paper. The photos belong to their owners. For the terms see {_FLOWERS}",
        (
            RemoteFile(
                f"{_FLOWERS}imagelabels.mat", 502, "4903e94206bac23bf772aadf06451916df56b58fc483a62db32a97b82656651d"
            ),
            RemoteFile(
                f"{_FLOWERS}setid.mat", 14989, "46b8678f91fd95d3c8f4feab80d271a6c834a1dd896fe29fd3e6ad9ce5c8dccd"
            ),
            RemoteFile(
                f"{_FLOWERS}102flowers.tgz",
                344862509,
                "2d01ecc807db462958cfe3d92f57a8c252b4abd240eb955770201e45f783b246",
            ),
        ),
    ),
    "dogs": Download(
        "images",
        "By Khosla et al.; cite their paper and ImageNet's. The photos are ImageNet's, which is for non-commercial "
        f"research and education. For the terms see {_DOGS}",
        (
            RemoteFile(f"{_DOGS}lists.tar", 481280, "34b47cacd9a98b5d150e084f24d29391c084c55272295ec65c85651bc35f4d6c"),
            RemoteFile(
                f"{_DOGS}annotation.tar", 21852160, "662ed36f707be6b195c2fda392d8e153e83af28cedc8e2134a649f198def30fd"
            ),
            RemoteFile(
                f"{_DOGS}images.tar", 793579520, "a443fc2f9a851aa1a7b8e4fa4af94b8459fce2c9f5a2f4dd4669cf9673a4ec58"
            ),
        ),
    ),
    "ucf101": Download(
        "actions",
        "By Soomro, Zamir and Shah; cite their paper. The clips are from YouTube, and belong to their owners. "
        "For the terms see https://www.crcv.ucf.edu/data-sets/ucf101/",
        (
            RemoteFile(
                "https://storage.googleapis.com/thumos14_files/UCF101_videos.zip",
                6960400115,
                "dabf56f573cd19c79e096563529fec8126a2a34e18e10c72eb621dd687532b0d",
            ),
        ),
    ),
}


def fetch(remote: RemoteFile, folder: Path) -> Path:
    """Download a file into `folder`, continuing any part of it that is there, and check its checksum."""
    from huggingface_hub.file_download import http_get  # it resumes and retries, from any server

    path, host = folder / remote.name, urlsplit(remote.url).netloc
    with path.open("ab+") as file:
        try:
            if file.tell() < remote.size:
                http_get(remote.url, file, resume_size=file.tell(), displayed_filename=remote.name)
        except Exception as error:  # the client passes on its HTTP library's errors as well as its own
            if isinstance(error, OSError) and error.errno:
                raise
            cause = str(error).strip().partition("\n")[0]
            raise FramewakeError(
                f"{remote.name} could not be downloaded from {host} ({cause}). Run the same command to continue. "
                "If the address is gone, get the dataset elsewhere and use `framewake add`."
            ) from error
        file.seek(0)
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != remote.sha256:
        path.unlink()
        raise FramewakeError(
            f"{remote.url} has the checksum {found}, but {remote.sha256} was expected. The file was deleted, and "
            "nothing was unpacked. Try again; if it fails again, get the dataset elsewhere and use `framewake add`."
        )
    return path
