"""python patchcore.py TILES: anomalib's PatchCore with a timm ResNet-50, in an environment that has anomalib.

Its coreset keeps 1% of the patches, as in its paper's fastest setting; anomalib's default of 10% is far slower.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from anomalib.models.image.patchcore.torch_model import PatchcoreModel
from PIL import Image
from sklearn.metrics import roc_auc_score
from torchvision import transforms

SIDE, BATCH, CORESET = 256, 16, 0.01
prepare = transforms.Compose(
    [
        transforms.Resize((SIDE, SIDE)),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)


def batches(paths: list[Path]):
    for start in range(0, len(paths), BATCH):
        yield torch.stack([prepare(Image.open(path).convert("RGB")) for path in paths[start : start + BATCH]])


def mask_of(path: Path) -> np.ndarray:
    if path.parent.name == "good":
        return np.zeros((SIDE, SIDE), bool)
    mask = next((path.parents[2] / "ground_truth" / path.parent.name).glob(f"{path.stem}_mask.*"))
    return np.asarray(Image.open(mask).convert("L").resize((SIDE, SIDE))) > 127


tiles = Path(sys.argv[1])
torch.manual_seed(0)
model, test = PatchcoreModel(layers=["layer2", "layer3"], backbone="resnet50.a1_in1k"), sorted(tiles.glob("test/*/*.*"))
with torch.no_grad():
    model.train().feature_extractor.eval()
    for batch in batches(sorted(tiles.glob("train/good/*.*"))):
        model(batch)
    model.subsample_embedding(CORESET)
    outputs = [model.eval()(batch) for batch in batches(test)]
scores, maps = (torch.cat([getattr(each, name) for each in outputs]).numpy() for name in ("pred_score", "anomaly_map"))
masks = np.stack([mask_of(path) for path in test])
auc = roc_auc_score([path.parent.name != "good" for path in test], scores.ravel())
print(
    json.dumps(
        {"auc": 100 * auc, "pixel_auc": 100 * roc_auc_score(masks[:, ::2, ::2].ravel(), maps[:, 0, ::2, ::2].ravel())}
    )
)
