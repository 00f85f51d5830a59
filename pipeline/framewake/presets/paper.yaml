# The experiments of two papers:
#   SEQ:  Learning Time in Static Classifiers (arXiv 2511.12321)
#   TSAM: Frame Order Matters (arXiv 2408.12475)
#
# 1. Set the `path` of each dataset that you have. The others are skipped.
# 2. `framewake plan` says what will be encoded, and how much disk it needs. The video sets call for a GPU.
# 3. `framewake run` builds the main table, and `framewake run all` every table and figure.
#
# A value marked "paper" is one that its paper states. The papers leave the others open.

augment:
  kind: authors_code        # as the authors' loader draws them; `paper` follows eq. 1-3 instead
  steps: 5                  # paper: τ is at most 5
  schedules: 4

video:
  stride: 4                 # anomaly videos: every fourth frame

seq:
  gamma: 0.1                # paper
  supports: 3               # paper: N
  ce_weight: 1.0            # paper: α is at least 1
  smooth_weight: 0.1        # β
  seeds: 5

clips:
  frames: 8                 # paper
  views: 1
  cached_blocks: 4          # paper: adapters in the last four blocks; raise it to extend Fig. 5

tsam:
  methods: [frozen, otam, zero_shot, tsam_no_text, tsam]
  n_way: 5                  # paper
  shots: [1, 5]             # paper
  episodes: 10000           # paper
  optimizer: sgd            # paper
  steps: 10000              # the most; training ends once validation stops improving
  validate_every: 250
  patience: 8
  concatenate_descriptions: false   # eq. 4 joins them, but CLIP reads only the first 77 tokens

transfer:
  train_on: kinetics100     # paper: Fig. 4

datasets:
  # SEQ, Table 1. The authors' code has no validation split, so none is drawn.
  cars:                     # Stanford Cars
    task: images
    path: null
    backbone: timm:vit_large_patch14_clip_224.openai_ft_in1k
    resize: 256
    split: {val: 0}
    methods: &seq_rows [baseline, views, trajectories, seq]

  dogs:                     # Stanford Dogs: the copy that is cropped to the dogs, in cropped/train and cropped/test
    task: images
    path: null
    # The paper says "ViT-B/16, ImageNet-1K", and its code normalises as DeiT does. It names no weights.
    backbone: timm:deit_base_patch16_224.fb_in1k
    crop: whole
    split: {val: 0}
    seq: {learning_rates: [0.003]}    # the best on a held-out fifth of the training images
    methods: *seq_rows

  flowers102:               # Oxford Flowers-102: jpg/, imagelabels.mat and setid.mat
    task: images
    path: null
    backbone: open_clip:ViT-B-16-quickgelu/openai
    resize: 256
    # The paper does not say whether `val` trains. If it does, take the rate that it would choose:
    # split: {train_on_val: true, val: 0}
    # seq: {learning_rates: [0.01]}
    methods: *seq_rows

  soyaging:                 # the folder that holds the stages R1, R3, R4, R5 and R6
    task: images
    path: null
    # CLE-ViT's Swin-B is on no hub, so put its weights in this file. Without them, use
    # timm:swin_base_patch4_window7_224.ms_in22k, which leaves the `paper` column empty.
    backbone: timm:swin_base_patch4_window7_224=weights/cle_vit.pth
    size: 448
    resize: 600
    split: {val: 0}
    methods: *seq_rows

  # SEQ, Tables 2 and 3
  msad:
    task: anomaly
    path: null
    splits: null            # the folder of the Protocol ii lists, if they are not with the videos
    scenarios: null         # a CSV of name,scenario for the normal test videos, which Table 3 needs
    backbone: open_clip:ViT-B-16-quickgelu/openai
    crop: centre
    methods: [baseline, trajectories, seq, seq_deviation]
    seq:
      supervision: video    # Protocol ii labels training videos, not their frames

  # TSAM, Table 1. The shipped descriptions are model-written, and are not the paper's.
  ssv2_small:               # Something-Something v2
    task: actions
    path: null
    splits: null            # required: the folder of SSv2-Small's few-shot lists
    crop: centre
    descriptions: builtin:ssv2
    backbone:
      - open_clip:ViT-B-16-quickgelu/openai
      - open_clip:RN50-quickgelu/openai

  ssv2_full:                # the same videos
    task: actions
    path: null
    splits: null            # required: the folder of SSv2-Full's few-shot lists
    crop: centre
    descriptions: builtin:ssv2
    backbone:
      - open_clip:ViT-B-16-quickgelu/openai
      - open_clip:RN50-quickgelu/openai

  hmdb51:
    task: actions
    path: null
    splits: null            # optional: exact video lists, in place of the shipped class split
    crop: centre
    descriptions: builtin:hmdb51
    backbone:
      - open_clip:ViT-B-16-quickgelu/openai
      - open_clip:RN50-quickgelu/openai

  ucf101:
    task: actions
    path: null
    splits: null            # optional
    crop: centre
    descriptions: builtin:ucf101
    backbone:
      - open_clip:ViT-B-16-quickgelu/openai
      - open_clip:RN50-quickgelu/openai

  kinetics100:
    task: actions
    path: null
    splits: null            # optional
    crop: centre
    descriptions: builtin:kinetics100
    backbone:
      - open_clip:ViT-B-16-quickgelu/openai
      - open_clip:RN50-quickgelu/openai
