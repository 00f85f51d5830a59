# micromamba create -y -f envs/cuda.yaml && micromamba activate framewake-cuda
# PyTorch's own Linux wheels carry the CUDA 13 libraries, so the machine needs only a driver for that version.
name: framewake-cuda
channels: [conda-forge]
dependencies:
  - python=3.11.17
  - pip=26.2.1
  - pip:
      - --constraint requirements.txt
      - ..
