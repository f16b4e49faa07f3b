# The section of params.yaml for a corpus of this kind.
section:
  kind: dialogues
  # Dialogue files, by the name of their split.
  files: {}
  # For splits that are cut from one file, each one's share of its dialogues.
  shares: {}
  train: train
  # With null, training.held_out_share of the training split is held out instead.
  valid: valid
  # The splits on which the models are scored.
  tests: []
  # How many candidates each of STM's examples has, the right one included.
  candidates: 10
  # Folders of <dialogue id>.npy files, by stream.
  features: {}
  # A folder of video files, each named as its dialogue is. `turnpath upgrade` adds their stage.
  videos: null
  # For files whose field names or roles Turnpath doesn't know.
  reading: {}
