# `turnpath table benchmarks/paths.yaml --seeds 3`: whether paths help, at a size that two cores allow.
extends: pdc-paths
params:
  pdc.model: {width: 64, dropout: 0.1, copy_history: true, turn_vectors: words}
  pdc.training:
    epochs: 4
    warmup_epochs: 0.5
    learning_rate: 0.004
    dialogues_per_batch: 4
    generate_with_dropout: false
