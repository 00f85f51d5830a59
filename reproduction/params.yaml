# The runs of `make paper`, which gave the tables in this folder.
# `make paper DATA=DIR` links DIR as `media`.
# The settings are those of the `paper` preset, cut down to what two CPU cores can encode.

augment: {kind: authors_code, steps: 5, schedules: 1}
seq: {seeds: 5}

datasets:
  flowers102:                           # trained on `train`; `val` chooses the rate and the epoch
    task: images
    path: media/flowers102
    backbone: open_clip:ViT-B-16-quickgelu/openai
    crop: centre
    int8: true
    resize: 256
    descriptions: builtin:flowers102
    methods: [baseline, views, trajectories, seq, logistic, zero_shot, text_probe, discriminant, attentive, ensemble]

  flowers102_trainval:                  # trained on both, to the last epoch
    task: images
    path: media/flowers102
    backbone: open_clip:ViT-B-16-quickgelu/openai
    crop: centre
    int8: true
    resize: 256
    split: {train_on_val: true, val: 0}
    seq: {learning_rates: [0.01]}       # the rate that `val` chose for every row above
    methods: [baseline, views, trajectories, seq]

  dogs:
    task: images
    path: media/dogs
    backbone: timm:deit_base_patch16_224.fb_in1k
    crop: whole
    int8: true
    split: {val: 0}
    seq: {learning_rates: [0.003]}      # chosen on a held-out fifth of the training images
    methods: [baseline]

  dogs_20:                              # 20 of the 100 training images of each breed
    task: images
    path: media/dogs
    backbone: timm:deit_base_patch16_224.fb_in1k
    crop: whole
    int8: true
    split: {val: 0}
    max_per_class: {train: 20}
    augment: {steps: 3}
    seq: {learning_rates: [0.001]}      # chosen likewise, by the mean of the four rows
    methods: [baseline, views, trajectories, seq]

  jhmdb: &jhmdb
    task: actions
    path: media/jhmdb
    splits: media/few_shot_splits/hmdb51
    descriptions: builtin:hmdb51
    backbone:
      - open_clip:ViT-B-16-quickgelu/openai
      - open_clip:RN50-quickgelu/openai
    crop: centre
    int8: true
    max_per_class: {train: 24}
    clips: {frames: 8, cached_blocks: 4, views: 1}
    tsam: {steps: 30, validate_every: 15, validation_clips: 20}   # AdamW, as SGD hardly moves in so few steps
    methods: [frozen, zero_shot, tsam_no_text, tsam, motion]

  jhmdb_untrained:
    <<: *jhmdb
    tsam: {steps: 0, validation_clips: 20}
    methods: [tsam_no_text, tsam]

  bottle:                               # MVTec AD, with the defaults
    task: anomaly
    path: media/mvtec/bottle
