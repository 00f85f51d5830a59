# Written by `framewake init` from the graph that Snakemake also runs. Settings belong in params.yaml.
stages:
  ablation:
    wdir: ..
    cmd: framewake step ablation
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/ablation.csv:
          persist: true
          cache: false
      - results/ablation.md:
          persist: true
          cache: false
      - results/ablation.tex:
          persist: true
          cache: false
      - results/figures/ablation:
          persist: true
          cache: false
      - results/receipts/ablation.json:
          persist: true
          cache: false
      - runs/ablation:
          persist: true
          cache: false
  parts:
    wdir: ..
    cmd: framewake step parts
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/parts.csv:
          persist: true
          cache: false
      - results/parts.md:
          persist: true
          cache: false
      - results/parts.tex:
          persist: true
          cache: false
      - results/figures/parts:
          persist: true
          cache: false
      - results/receipts/parts.json:
          persist: true
          cache: false
      - runs/parts:
          persist: true
          cache: false
  sweeps:
    wdir: ..
    cmd: framewake step sweeps
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/sweeps.csv:
          persist: true
          cache: false
      - results/sweeps.md:
          persist: true
          cache: false
      - results/sweeps.tex:
          persist: true
          cache: false
      - results/figures/sweeps:
          persist: true
          cache: false
      - results/receipts/sweeps.json:
          persist: true
          cache: false
      - runs/sweeps:
          persist: true
          cache: false
  components:
    wdir: ..
    cmd: framewake step components
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/components.csv:
          persist: true
          cache: false
      - results/components.md:
          persist: true
          cache: false
      - results/components.tex:
          persist: true
          cache: false
      - results/figures/components:
          persist: true
          cache: false
      - results/receipts/components.json:
          persist: true
          cache: false
      - runs/components:
          persist: true
          cache: false
  reversal:
    wdir: ..
    cmd: framewake step reversal
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/reversal.csv:
          persist: true
          cache: false
      - results/reversal.md:
          persist: true
          cache: false
      - results/reversal.tex:
          persist: true
          cache: false
      - results/figures/reversal:
          persist: true
          cache: false
      - results/receipts/reversal.json:
          persist: true
          cache: false
      - runs/reversal:
          persist: true
          cache: false
  adapters:
    wdir: ..
    cmd: framewake step adapters
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/adapters.csv:
          persist: true
          cache: false
      - results/adapters.md:
          persist: true
          cache: false
      - results/adapters.tex:
          persist: true
          cache: false
      - results/figures/adapters:
          persist: true
          cache: false
      - results/receipts/adapters.json:
          persist: true
          cache: false
      - runs/adapters:
          persist: true
          cache: false
  transfer:
    wdir: ..
    cmd: framewake step transfer
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/transfer.csv:
          persist: true
          cache: false
      - results/transfer.md:
          persist: true
          cache: false
      - results/transfer.tex:
          persist: true
          cache: false
      - results/figures/transfer:
          persist: true
          cache: false
      - results/receipts/transfer.json:
          persist: true
          cache: false
      - runs/transfer:
          persist: true
          cache: false
  augmentations:
    wdir: ..
    cmd: framewake step augmentations
    deps:
      - data/manifests
    outs:
      - results/figures/augmentations:
          persist: true
          cache: false
      - results/receipts/augmentations.json:
          persist: true
          cache: false
  head_weights:
    wdir: ..
    cmd: framewake step head_weights
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/figures/head_weights:
          persist: true
          cache: false
      - results/receipts/head_weights.json:
          persist: true
          cache: false
  anomaly_scores:
    wdir: ..
    cmd: framewake step anomaly_scores
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/figures/anomaly_scores:
          persist: true
          cache: false
      - results/receipts/anomaly_scores.json:
          persist: true
          cache: false
  tsne:
    wdir: ..
    cmd: framewake step tsne
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/figures/tsne:
          persist: true
          cache: false
      - results/receipts/tsne.json:
          persist: true
          cache: false
  transport:
    wdir: ..
    cmd: framewake step transport
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/figures/transport:
          persist: true
          cache: false
      - results/receipts/transport.json:
          persist: true
          cache: false
