# The real-data runs behind docs/results.md. `make results DATA=DIR` links DIR as `media`.
# Down to `fights`, each entry is what `framewake add` writes, but for what a comment names.
datasets:
  cars:
    task: images
    path: media/cars
    crop: whole
    seq: &converged {epochs: 30, learning_rates: [0.03, 0.1, 0.01]}
    augment: {schedules: 1, steps: 3}
    methods: &image_rows [baseline, views, trajectories, seq, logistic, discriminant, attentive, ensemble]
  flowers:
    task: images
    path: media/flowers102
    crop: whole
    seq: *converged
    augment: {schedules: 1, steps: 3}
    methods: *image_rows
  dogs:
    task: images
    path: media/dogs
    crop: whole
    seq: *converged
    augment: {schedules: 0, steps: 3} # no augmented views
    methods: *image_rows
  cars_siglip:
    task: images
    path: media/cars
    backbone: hf:google/siglip-base-patch16-224
    crop: whole
    max_per_class: 7 # a third of the photos, and only the rows that bear on text
    seq: *converged
    methods: [baseline, logistic, zero_shot, text_probe]
  signs_videos:
    task: videos
    path: media/signs
    size: 112
    seq: &converged_on_clips {epochs: 36, learning_rates: [0.03, 0.1, 0.01]}
    methods: &clip_rows [baseline, seq, logistic, discriminant, attentive, ensemble]
  jhmdb_videos:
    task: videos
    path: media/jhmdb
    size: 112
    seq: *converged_on_clips
    methods: *clip_rows
  signs:
    task: actions
    path: media/signs
    size: 112
    tsam: {side_steps: 1000, side_averaging: 0.3}
    clips: {views: 2}
    methods: &action_rows [frozen, otam, tsam, ordered_only, side_only, tsam_side, motion, motion_side, motion_tsam]
  jhmdb_dino:
    task: actions
    path: media/jhmdb
    splits: media/formats/few_shot_splits/hmdb51
    size: 112
    tsam: {side_steps: 1000, side_averaging: 0.3}
    clips: {views: 2}
    methods: *action_rows
  tiles:
    task: anomaly
    medium: image
    path: media/tiles
    crop: whole
    size: 224
    methods: [nearest, patches]
  ped2_normal:
    task: anomaly
    path: media/ped2/normal_only.csv
    crop: whole
    size: 238
    width: 364
    methods: [nearest, nearest_smoothed, seq_normal, patches]
  fights:
    task: anomaly
    path: media/fights/manifest.csv
    size: 112
    crop: whole
    width: 196
    methods: [baseline, trajectories, seq, seq_deviation, nearest, nearest_smoothed, seq_normal, patches]

  # SEQ and TSAM alone, with their defaults.
  flowers_112:
    task: images
    path: media/flowers102
    size: 112
  dogs_vit:
    task: images
    path: media/dogs
    backbone: hf:google/vit-base-patch16-224
    augment: {schedules: 1, steps: 3}
  ped2:
    task: anomaly
    path: media/ped2/manifest.csv
    size: 112
  fights_siglip:
    task: anomaly
    path: media/fights/manifest.csv
    backbone: hf:google/siglip-base-patch16-224
    video: {frames: 9, whole_frame: true} # the best in benchmarks/cross_validate.py
  jhmdb:
    task: actions
    path: media/jhmdb
    splits: media/formats/few_shot_splits/hmdb51
    backbone: hf:google/siglip-base-patch16-224
    descriptions: builtin:hmdb51
    max_per_class: 18
    clips: {frames: 4}
    tsam: {steps: 20, validate_every: 10, patience: 2}
