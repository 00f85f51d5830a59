# framewake run --workflow-profile profiles/slurm
#
# That option replaces profiles/default. `--profile` would not: the default's limit of one encoder would win.
# Needs `pip install snakemake-executor-plugin-slurm`.
executor: slurm
jobs: 16  # queued or running at once

# What each job asks Slurm for.
default-resources:
  mem_mb: 32000
  runtime: 12h
  # slurm_partition: gpu
  # slurm_account: my-account
  # gpu: 1
  # gpu_model: a100

# The cores of each rule that goes to the cluster. A rule that is not listed would take the login node's number.
# Leave `cores` unset: it would cap these.
set-threads:
  extract_part: &threads 8
  extract_dataset: *threads
  train_seq: *threads
  finetune_tsam: *threads
  train_dataset: *threads
  predict_part: *threads
  predict_entry: *threads
  ablation: *threads
  parts: *threads
  sweeps: *threads
  components: *threads
  reversal: *threads
  adapters: *threads
  transfer: *threads
  augmentations: *threads
  head_weights: *threads
  anomaly_scores: *threads
  tsne: *threads
  transport: *threads

latency-wait: 60  # seconds for a node's files to appear on the login node
keep-going: true  # a job that has failed for good does not hold back the independent ones
# slurm-status-command: squeue  # for a cluster without accounting, where sacct fails

# framewake decides what is stale, and takes its own locks. These three let a run resume after `kill -9`.
rerun-triggers: mtime
rerun-incomplete: true
nolock: true

scheduler: greedy
