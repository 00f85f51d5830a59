# The real-data runs behind docs/results.md. `make results DATA=DIR` links DIR as `media`.
# An entry has the defaults but for the keys that it shows. `methods` adds the ablation rows to the default ones.
datasets:
  cars:
    task: images
    path: media/cars
    methods: &image_rows [baseline, views, trajectories, seq, logistic, discriminant, attentive, ensemble]
  cars_int8:
    task: images
    path: media/cars
    int8: true
  flowers:
    task: images
    path: media/flowers102
    methods: *image_rows
  dogs:
    task: images
    path: media/dogs
    augment: {schedules: 0}
  cars_siglip:
    task: images
    path: media/cars
    backbone: hf:google/siglip-base-patch16-224
    max_per_class: 7 # a third of the photos, and only the rows that bear on text
    methods: [baseline, logistic, zero_shot, text_probe]
  signs_videos:
    task: videos
    path: media/signs
    size: 112
  jhmdb_videos:
    task: videos
    path: media/jhmdb
    size: 112
  signs:
    task: actions
    path: media/signs
    size: 112
  signs_centre:
    task: actions
    path: media/signs
    size: 112
    crop: centre
    methods: &action_rows [frozen, otam, tsam, ordered_only, side_only, tsam_side, motion, motion_side, motion_tsam]
  jhmdb_dino:
    task: actions
    path: media/jhmdb
    splits: media/formats/few_shot_splits/hmdb51
    size: 112
    crop: centre
    methods: *action_rows
  tiles:
    task: anomaly
    path: media/tiles
    crop: whole
  ped2_normal:
    task: anomaly
    path: media/ped2/normal_only.csv
  fights:
    task: anomaly
    path: media/fights/manifest.csv
    size: 112

  # SEQ and TSAM alone.
  flowers_112:
    task: images
    path: media/flowers102
    size: 112
    crop: centre
    augment: {schedules: 4, steps: 5}
    methods: [baseline, views, trajectories, seq]
  ped2:
    task: anomaly
    path: media/ped2/manifest.csv
    size: 112
    crop: centre
    methods: &anomaly_rows [baseline, trajectories, seq, seq_deviation]
  fights_siglip:
    task: anomaly
    path: media/fights/manifest.csv
    backbone: hf:google/siglip-base-patch16-224
    crop: whole
    video: {frames: 9} # the best in benchmarks/cross_validate.py
    methods: *anomaly_rows
  jhmdb:
    task: actions
    path: media/jhmdb
    splits: media/formats/few_shot_splits/hmdb51
    backbone: hf:google/siglip-base-patch16-224
    descriptions: builtin:hmdb51
    crop: centre
    max_per_class: 18
    clips: {frames: 4, views: 1}
    tsam: {steps: 20, side_steps: 20, side_averaging: 0, validate_every: 10, patience: 2}
    methods: [frozen, otam, zero_shot, tsam_no_text, tsam, tsam_side]
