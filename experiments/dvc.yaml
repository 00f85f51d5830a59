# The papers' other tables and figures, such as `dvc repro experiments/dvc.yaml:ablation`. A bare `dvc repro` skips them.
# The stages name no files, and framewake finds what is stale. DVC does not version these results, and would otherwise
# fill `dvc status` and `dvc dag` with the files of every experiment that was never run.
stages:
  ablation:
    cmd: framewake run ablation
  parts:
    cmd: framewake run parts
  sweeps:
    cmd: framewake run sweeps
  components:
    cmd: framewake run components
  reversal:
    cmd: framewake run reversal
  adapters:
    cmd: framewake run adapters
  transfer:
    cmd: framewake run transfer
  augmentations:
    cmd: framewake run augmentations
  head_weights:
    cmd: framewake run head_weights
  anomaly_scores:
    cmd: framewake run anomaly_scores
  tsne:
    cmd: framewake run tsne
  transport:
    cmd: framewake run transport
