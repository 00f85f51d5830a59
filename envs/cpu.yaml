# micromamba create -y -f envs/cpu.yaml && micromamba activate framewake
# conda-forge gives Python, PyTorch's CPU build and the libraries that it has smaller. pip adds framewake and the rest.
name: framewake
channels: [conda-forge]
dependencies:
  - python=3.11.17
  - pip=26.2.1
  - llvmlite=0.50.0
  - numpy=2.4.6
  - scipy=1.17.1
  - pytorch=2.13.0=cpu_generic*  # with OpenBLAS, as MKL takes 0.7 GB more
  - torchvision=0.28.0=cpu_*
  - pip:
      - --constraint requirements.txt
      - ..
