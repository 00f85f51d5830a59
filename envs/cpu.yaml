# micromamba create -y -f envs/cpu.yaml && micromamba activate framewake
# conda-forge gives Python and PyTorch's CPU build, and pip the rest: framewake and its pinned libraries.
name: framewake
channels: [conda-forge]
dependencies:
  - python=3.11.17
  - pip=26.2.1
  - numpy=2.4.6
  - pytorch=2.13.0=cpu_*
  - torchvision=0.28.0=cpu_*
  - pip:
      - --constraint requirements.txt
      - ..
