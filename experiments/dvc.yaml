# Written by `framewake init` from the graph that Snakemake also runs. Settings belong in params.yaml.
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
