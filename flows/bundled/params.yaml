# Every key is explained in Turnpath's docs/settings.md.
corpora: [avsd]

avsd:
  # Dialogue files, by the name of their split.
  files: {}
  train: train
  # With null, pdc.training.held_out_share of the training split is held out instead.
  valid: valid
  # The splits to answer, and for each that can be scored, its references and protocol.
  tests: []
  references: {}

graph:
  spacy_model: en_core_web_lg
  # auto, rules or neural. auto is coreferee's neural model if that is installed, else rules.
  resolver: auto
  # A word2vec or GloVe file. With null, the spaCy model's own vectors are used.
  vectors: null
  threshold: 0.75
  max_ties: 64

pdc:
  model:
    # none, caption or caption_and_summary.
    captions: caption_and_summary
    min_word_count: 3
    width: 128
    heads: 4
    decoder_layers: 2
    encoder_layers: 1
    dropout: 0.2
    path_dropout: 0.5
    copy_words: true
  training:
    epochs: 14
    warmup_epochs: 1
    learning_rate: 0.002
    dialogues_per_batch: 8
    label_smoothing: 0.1
    # ground_truth or generated: the path that the decoder follows in training.
    decoder_path: generated
    held_out_share: 0.08
    seed: 0
  search:
    beam_size: 5
    max_words: 24
    length_penalty: 1.0
