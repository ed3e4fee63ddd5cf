# Trains a model like `latin` from scratch. docs/model-card.md says how to get the data, and how the pretrained
# weights were made.
data:
  - {synth: latin-synth.yaml, weight: 67}
  - {synth: latin-letters-synth.yaml, weight: 9}
  - {synth: latin-displays-synth.yaml, weight: 2}
  - {path: ../../data/totaltext/train, weight: 6}
  - {path: ../../data/open_lines/totaltext_extra/train, weight: 0.6}
  - {path: ../../data/ic15/train, weight: 4}
  - {path: ../../data/open_lines/cocotext/train, weight: 5}
  - {path: ../../data/sroie/train, weight: 4}
  - {path: ../../data/open_lines/tapus/train, weight: 0.8}
  - {path: ../../data/open_lines/dahn/train, weight: 0.7}
  - {path: ../../data/open_lines/fondue_art/train, weight: 0.3}
  - {path: ../../data/open_lines/fondue_en/train, weight: 0.15}
  - {path: ../../data/open_lines/argus/train, weight: 0.1}
val:
  - ../../data/scene_val/val
  - ../../data/forms/val
  - ../../data/books/val
  - ../../data/typewritten/val
from_scratch: true
preset: base
charset: latin-extended
batch_size: 128
min_width: 64
dropout: 0
augment: {each: 0.4, rotation: 8, join: 0.05}
# The learning rate is constant in `train` and decays only in `prune`, on the weights that are kept.
# The undecayed checkpoint of `train` is too noisy to be a teacher.
train: {lines: 12400000, learning_rate: 0.003, weight_decay: 0.03, warmup: 0.01, decay: 0, keep_zeros: false}
prune: {sparsity: 0.25, lines: 2600000, learning_rate: 0.002, weight_decay: 0.03, warmup: 0.003, decay: 1, distil: 0, keep_zeros: false}
qat: {lines: 24000, distil: 0}
