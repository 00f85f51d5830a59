"""The names of metrics, for people."""

import re

_TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "pixel_auc": "Pixel AUC",
    "ap": "AP",
    "map": "mAP",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc_abnormal": "AUC on abnormal videos",
    "detected": "Events detected (%)",
    "delay_frames": "Delay (frames)",
    "false_alarms": "False alarms (%)",
}


def metric_title(metric: str) -> str:
    return _TITLES.get(metric) or re.sub(r"^(\d+)shot", r"\1-shot", metric).replace("_", " ")
