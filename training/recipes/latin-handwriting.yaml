# Fine-tunes `latin` into `latin-handwriting`. With no `val`, a validation split is taken from each data set.
data:
  - {synth: latin-handwriting-synth.yaml, weight: 26}
  - {synth: latin-synth.yaml, weight: 6}
  - {path: ../../data/open_lines/cremma_wiki/train, weight: 30}
  - {path: ../../data/open_lines/poilus/train, weight: 17}
  - {path: ../../data/open_lines/cremma19/train, weight: 8}
  - {path: ../../data/open_lines/peraire/train, weight: 7}
  - {path: ../../data/open_lines/moonshines/train, weight: 6}
model: latin
charset: latin
stretch_percent: 120
batch_size: 32
dropout: 0.1
replay: 0
label_synthesis: 0
augment: {real: 0.9, each: 0.45, rotation: 3, shear: 0.4, join: 0.02}
# `latin` reads handwriting too badly to be a teacher. Its pruned weights stay zero.
train: {lines: 100000, learning_rate: 0.003, weight_decay: 0.06, warmup: 0.01, decay: 0.9, distil: 0, validations: 5}
prune: {lines: 0}
qat: {lines: 800, distil: 0, validations: 1}
