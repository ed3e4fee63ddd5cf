# Trains the text detector from scratch. With `--model detector`, it continues the pretrained one instead.
# docs/reference/recipes.md explains the keys, and docs/model-card.md the data.
task: detection
data:
  - {synth: latin-synth.yaml, pages: {kind: document}, weight: 25}
  - {synth: latin-synth.yaml, pages: {kind: scene}, weight: 16}
  - {path: ../../data/pages/totaltext/train, pages: {kind: scene}, weight: 19}
  - {path: ../../data/pages/ic15/train, pages: {kind: scene}, weight: 15}
  - {path: ../../data/pages/cocotext/train, pages: {kind: scene}, weight: 4}
  - {path: ../../data/pages/sroie/train, pages: {kind: document}, weight: 13}
  # These sets leave headers, notes and signatures unlabeled.
  - {path: ../../data/pages/tapus/train, pages: {kind: document, partial_labels: true, loose_boxes: true}, weight: 2.4}
  - {path: ../../data/pages/fondue_art/train, pages: {kind: document, partial_labels: true, loose_boxes: true}, weight: 2.4}
  - {path: ../../data/pages/dahn/train, pages: {kind: document, partial_labels: true, loose_boxes: true}, weight: 0.7}
  - {path: ../../data/pages/fondue_en/train, pages: {kind: document, partial_labels: true, loose_boxes: true}, weight: 0.5}
  - {path: ../../data/pages/poilus/train, pages: {kind: document, partial_labels: true}, weight: 0.8}
  - {path: ../../data/pages/cremma19/train, pages: {kind: document, partial_labels: true}, weight: 0.7}
  - {path: ../../data/pages/peraire/train, pages: {kind: document, partial_labels: true}, weight: 0.5}
from_scratch: true
# Smaller crops are faster, but after crops of 192 pixels alone, the detector marked blank gaps as text.
detection: {batch_size: 8, crop_size: 320}
# With `--minutes`, the stages end at whichever comes first, their share of the time or `lines`, a count of crops.
train: {lines: 1000000, learning_rate: 0.001, weight_decay: 0.2, warmup: 0.005, decay: 0.8, keep_zeros: false}
prune: {sparsity: 0}
# A teacher would cost a forward pass for each crop.
qat: {lines: 2400, distil: 0}
