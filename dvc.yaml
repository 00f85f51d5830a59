# Written by `framewake init` from the graph that Snakemake also runs. Settings belong in params.yaml.
stages:
  scan:
    cmd: framewake step scan
    params:
      - params.yaml:
    always_changed: true
    outs:
      - .framewake/figures.json:
          cache: false
      - data/manifests:
          persist: true
  extract:
    foreach: ${datasets}
    do:
      cmd: framewake step extract ${key}
      deps:
        - data/manifests/${key}
      outs:
        - features/${key}:
            persist: true
  train:
    foreach: ${datasets}
    do:
      cmd: framewake step train ${key}
      deps:
        - data/manifests/${key}
        - features/${key}
      outs:
        - runs/main/${key}:
            persist: true
  table:
    cmd: framewake step table
    deps:
      - data/manifests
      - runs/main
    outs:
      - results/table1.csv:
          persist: true
      - results/table1.md:
          persist: true
      - results/table1.tex:
          persist: true
      - results/differences.csv:
          persist: true
      - results/details.csv:
          persist: true
      - results/curves.csv:
          persist: true
      - results/predictions:
          persist: true
      - results/receipts/table.json:
          persist: true
    metrics:
      - results/metrics.json:
          persist: true
  report:
    cmd: framewake step report
    deps:
      - data/manifests
      - results/table1.csv
      - .framewake/figures.json
      - params.yaml
    outs:
      - results/report.html:
          persist: true
      - results/receipts/report.json:
          persist: true
  audit:
    foreach: ${datasets}
    do:
      cmd: framewake step audit ${key}
      deps:
        - data/manifests/${key}
        - features/${key}
      outs:
        - results/audit/${key}:
            persist: true
plots:
  - results/curves.csv:
      x: step
      y: value
      template: scatter
