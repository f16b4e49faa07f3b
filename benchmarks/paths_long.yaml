# paths.yaml for long chats, whose epochs cost more: half as many, in batches of half the size.
extends: pdc-paths
params:
  pdc.model: {width: 64, dropout: 0.1, copy_history: true, turn_vectors: words}
  pdc.training:
    epochs: 2
    warmup_epochs: 0.25
    learning_rate: 0.004
    dialogues_per_batch: 2
    generate_with_dropout: false
