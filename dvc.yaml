# framewake's workflow for DVC; the Snakefile runs the same steps. Settings belong in params.yaml.
# `persist` keeps DVC from deleting an output before its stage runs: each step adds only what is missing.
stages:
  # The media cannot be a dependency, since a clone may lack them. So the scan always runs, and looks for itself.
  scan:
    desc: List, hash and split every dataset's files
    cmd: framewake step scan
    params:
      - params.yaml:
    always_changed: true
    outs:
      - data/manifests: {persist: true}
      - .framewake/figures.json: {cache: false}  # lists the experiments' figures, which may be absent too

  extract:
    foreach: ${datasets}
    do:
      desc: Stage 1, encode whatever the stores lack
      cmd: framewake step extract ${key}
      deps:
        - data/manifests/${key}
      outs:
        - features/${key}: {persist: true}

  train:
    foreach: ${datasets}
    do:
      desc: Stage 2, train and test every method
      cmd: framewake step train ${key}
      deps:
        - data/manifests/${key}
        - features/${key}
      outs:
        - runs/main/${key}: {persist: true}

  table:
    desc: Gather the scores and the predictions
    cmd: framewake step table
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/table1.csv: {persist: true}
      - results/table1.md: {persist: true}
      - results/table1.tex: {persist: true}
      - results/differences.csv: {persist: true}
      - results/details.csv: {persist: true}
      - results/curves.csv: {persist: true}
      - results/predictions: {persist: true}
      - results/receipts/table.json: {persist: true}
    metrics:
      - results/metrics.json: {persist: true}

  report:
    desc: Write the one page that shows it all
    cmd: framewake step report
    deps:
      - params.yaml
      - data/manifests
      - results/table1.csv
      - .framewake/figures.json
    outs:
      - results/report.html: {persist: true}
      - results/receipts/report.json: {persist: true}

  audit:
    foreach: ${datasets}
    do:
      desc: List doubtful labels, near-duplicates and outliers
      cmd: framewake step audit ${key}
      deps:
        - data/manifests/${key}
        - features/${key}
      outs:
        - results/audit/${key}: {persist: true}

plots:
  - results/curves.csv:
      x: step
      y: value
      template: scatter
