# Every key is explained in Turnpath's docs/reference/settings.md.
format_version: 3

# Modules of your own that register rules, models, readers or kinds of corpus.
plugins: []

# Which corpora go through which stages.
corpora:
  turns: [avsd, noesis]
  graphs: [avsd]
  pdc: [avsd]
  stm: [noesis]
  # With the first corpus of `pdc`, an STM model chooses among PDC's answers.
  reranker: []

avsd:
  # Dialogue files, by the name of their split.
  files:
    train: data/sample/avsd/train_set4DSTC7-AVSD.json
    valid: data/sample/avsd/valid_set4DSTC7-AVSD.json
    dstc7: data/sample/avsd/test_set4DSTC7-AVSD.json
  train: train
  # With null, pdc.training.held_out_share of the training split is held out instead.
  valid: valid
  # The splits to answer, and for each that can be scored, its references and protocol.
  tests:
  - dstc7
  references:
    dstc7:
      file: data/sample/avsd/test_set4DSTC7-AVSD_multiref.json
      protocol: dstc7
  # Folders of <video>.npy files, by stream. <stream>_testset adds a folder to that stream.
  features: {}
  # A folder of video files, each named as its dialogue is. `turnpath upgrade` adds their stage.
  videos: data/sample/avsd/videos
  # For analysis only: test splits to answer once more, along paths found from this references file.
  oracle: {}

noesis:
  # Example files, plain or gzipped, by the name of their split.
  files:
    valid: data/sample/noesis/sample_dev.json
    train: data/sample/noesis/sample_train.json
    test: data/sample/noesis/sample_test.json
  train: train
  # With null, stm.training.held_out_share of the training conversations is held out instead.
  valid: valid
  # The splits to rank, and for each that can be scored, the file of its answers.
  tests:
  - test
  answers:
    test: data/sample/noesis/sample_test_answers.tsv
  # Whether submissions have example ids as text, which the official scorer needs.
  text_ids: true
  # For subtask 2: one file of candidates for all examples, and how many of them STM ranks for each.
  pool: null
  shortlist: 100

graph:
  spacy_model: en_core_web_lg
  # ranker, rules, or neural for coreferee's own model.
  resolver: ranker
  # A pronoun whose antecedent is less certain than this stays unresolved.
  min_confidence: 0.25
  # Nouns to leave out of the graphs. With null, each corpus's own.
  stop_words: null
  # A word2vec or GloVe file. With null, the spaCy model's own vectors are used.
  vectors: null
  threshold: 0.75
  # The rule for true paths: count, the paper's, or weighted. With null, count for AVSD alone.
  coverage: null
  max_ties: 64
  # The most links that a sub-node keeps in a long dialogue. With null, all.
  max_links: 64
  # compositional, global or full.
  semantics: compositional
  global_threshold: 0.9
  # similar, or a plug-in's rule.
  edge_rule: similar
  # A Hugging Face encoder, to compare sub-nodes in their context and not by word vectors.
  encoder: null
  encoder_threshold: 0.5
  # How many earlier turns `relevance` ranks, and a sentence encoder and a cross-encoder to help.
  max_relevant: 10
  relevance_encoder: null
  relevance_reranker: null

video:
  # Encoders are names on Hugging Face, or folders. Rates are steps for each second of video.
  picture_encoder: facebook/dinov2-small
  picture_rate: 2.0
  frame_size: 56
  # Beside the whole frame, a step holds each cell of a grid of this many rows and columns.
  grid: 0
  sound_encoder: openai/whisper-tiny
  sound_rate: 2.0

pdc:
  model:
    # none, caption or caption_and_summary.
    captions: caption
    min_word_count: 1
    width: 64
    heads: 4
    decoder_layers: 2
    encoder_layers: 1
    dropout: 0.2
    path_dropout: 0.5
    copy_words: true
    # Whether it may copy from earlier turns too, and not only from the caption and the question.
    copy_history: false
    # with_positions or words: what a turn's vector is the mean of.
    turn_vectors: with_positions
    # mtn, or pretrained for a causal language model.
    decoder: mtn
    # That model: a name on Hugging Face, or a folder.
    pretrained: distilbert/distilgpt2
    # two_way or temporal.
    edges: two_way
    graph_propagation: true
    path_propagation: true
    # learned, random, last, latest_link, relevance, selected, bm25, or a plug-in's rule.
    paths: learned
    last_turns: 2
    # all or path: which earlier turns the decoder reads.
    history: all
    # The most that is read to answer a turn: turns, words in them, and words of one text.
    max_turns: 128
    max_history_words: 2048
    max_words: 256
    # Whether paths run through the most relevant turns, which are then read wherever they lie.
    # With false, they follow edges among the latest turns. null is true for all but AVSD,
    # if there is path_propagation or a pretrained decoder.
    retrieval: null
    # The most tokens that a pretrained decoder reads for an answer. With null, all that it can.
    max_prompt_tokens: null
    # avsd, for lower-cased and split answers, or as_given. null is as_given for all but AVSD.
    text_form: null
  training:
    epochs: 12
    warmup_epochs: 1
    learning_rate: 0.004
    pretrained_learning_rate: 0.0002
    dialogues_per_batch: 8
    label_smoothing: 0.1
    # Of MTN's auto-encoding loss, for a model with video.
    question_loss_weight: 0
    # ground_truth or generated: the path that the decoder follows in training.
    decoder_path: generated
    generate_with_dropout: true
    # Above 0, a moving average of the weights is validated and saved.
    ema_decay: 0.0
    # What a pretrained decoder leaves untrained.
    frozen_layers: 0
    freeze_embeddings: false
    held_out_share: 0.08
    seed: 0
    # The folder of a trained model to fine-tune.
    start_from: null
  search:
    beam_size: 5
    max_words: null
    length_penalty: 1.0
    path_beam_size: 1
    # How much that STM model's score counts, if corpora.reranker asks for one.
    reranker_weight: 0.05
    # A test of whether the decoder uses its path: it follows other turns.
    wrong_paths: false
    # Another test: it follows last, bm25, relevance, selected or evidence paths, and not its own.
    paths: null

stm:
  # What embeddings start from: a spaCy model, or a word2vec or GloVe file.
  vectors: en_core_web_lg
  model:
    # stm, hybrid, dual_lstm, dme, dme_smn, dam, dam_finetuned or tfidf.
    name: stm
    # For stm: gru, lstm, transformer or pretrained.
    encoder: gru
    layers: 2
    hidden: 16
    shared_encoder: true
    # For the pretrained encoder: a name on Hugging Face, or a folder.
    pretrained: sentence-transformers/all-MiniLM-L6-v2
    dropout: 0.2
    max_turns: 9
    # How many of those the graph chooses. It needs conversations in corpora.graphs.
    linked_turns: 0
    max_words: 50
    min_word_count: 2
    # For hybrid: how many of the latest turns its cube holds.
    cube_turns: 3
    # A causal language model, on Hugging Face or in a folder, that reorders the best candidates.
    language_model: null
    rescored_candidates: 10
  training:
    epochs: 4
    patience: 2
    learning_rate: 0.001
    # For hybrid: its pretrained encoder's rate, and the negatives that its cube is trained on.
    encoder_learning_rate: 0.0001
    hard_negatives: 3
    # For hybrid: how many of its encoder's lowest layers are not trained.
    frozen_layers: 0
    # For language_model. With 0 steps it is used as it is.
    language_model_steps: 300
    language_model_learning_rate: 0.0003
    examples_per_batch: 8
    # Drawn afresh each epoch. With null, the file's own candidates are used.
    negatives: 7
    held_out_share: 0.05
    seed: 0
    # The folder of a trained model to fine-tune.
    start_from: null
