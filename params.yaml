# framewake's settings, for Snakemake and DVC alike. `framewake add` enters a dataset here.
# A section such as `seq:` at the top applies to every dataset, and a dataset can override it key by key.
# The four below are the demo: they need no download but the backbone, and are small enough for two cores.

datasets:
  digits:                               # scikit-learn's handwritten digits
    task: images
    path: demo:digits
    size: 56                            # the pictures have 8×8 pixels
    augment:
      flip: false                       # a mirrored digit is not that digit

  intruders:                            # synthetic: something enters a quiet scene
    task: anomaly
    path: demo:intruders
    size: 56
    methods: [baseline, trajectories, seq, nearest]

  scratches:                            # synthetic faults on bricks, found from good pictures alone
    task: anomaly
    path: demo:scratches
    size: 112

  zooms:                                # synthetic: only frame order tells a zoom in from a zoom out
    task: actions
    path: demo:zooms
    size: 84
    clips:
      frames: 4
      cached_blocks: 2                  # so two adapters
      views: 1
    tsam:
      episodes: 1000
      steps: 40
      side_steps: 40
    methods: [frozen, tsam, tsam_side, motion]
