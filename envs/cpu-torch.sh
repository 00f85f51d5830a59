#!/bin/sh
# cpu-torch.sh INDEX: on Linux with no NVIDIA driver, put PyTorch's CPU build into .venv.
# It never fails: wherever it installs nothing, pip goes on to take PyPI's build, which brings CUDA.
[ -n "$1" ] && [ "$(uname)" = Linux ] || exit 0
if [ -e /proc/driver/nvidia ] || nvidia-smi >/dev/null 2>&1; then exit 0; fi
if ls -d .venv/lib/*/site-packages/nvidia >/dev/null 2>&1; then exit 0; fi  # as on a cluster's login node

pinned() { sed -n "s/^$1>=.*<=//p" envs/requirements.txt; }
echo "There is no NVIDIA driver here, so looking for PyTorch's CPU build. For GPUs elsewhere, see docs/install.md."
.venv/bin/python -m pip install --quiet --no-deps --no-input --retries 0 --timeout 15 --index-url "$1" \
    "torch==$(pinned torch)+cpu" "torchvision==$(pinned torchvision)" 2>/dev/null ||
    echo "$1 did not give it. Taking PyPI's build, which works as well and needs 4 GB more."
