# Written by `turnpath init` and `turnpath upgrade`. Settings belong in params.yaml.
# A `matrix` here is a condition: where DVC fills in a key to equal an earlier one, the later wins.
stages:
  fingerprints:
    cmd: turnpath stage fingerprints
    always_changed: true
    meta:
      format_version: 3
      corpora:
        -   - avsd
            - avsd
        -   - noesis
            - noesis
      videos:
        - avsd
    outs:
      - fingerprints
  read-avsd:
    foreach: ${avsd.files}
    do:
      cmd: turnpath stage read avsd ${key}
      deps:
        - fingerprints/read-avsd.json
        - ${item}
      outs:
        - inputs/avsd/${key}
  read-noesis:
    foreach: ${noesis.files}
    do:
      cmd: turnpath stage read noesis ${key}
      deps:
        - fingerprints/read-noesis.json
        - ${item}
      outs:
        - inputs/noesis/${key}
  check-answers:
    foreach: ${noesis.answers}
    do:
      cmd: turnpath stage check-answers noesis ${key}
      deps:
        - fingerprints/check-answers.json
        - inputs/noesis/${key}
        - ${item}
      metrics:
        - metrics/noesis/answers/${key}.json
  turns:
    foreach: ${corpora.turns}
    do:
      cmd: turnpath stage turns ${item}
      deps:
        - fingerprints/turns.json
        - fingerprints/read-${item}.json
        - inputs/${item}
      params:
        - ${item}.files
        - ${item}.train
        - ${item}.valid
        - ${item}.tests
      outs:
        - tables/${item}/dialogues
        - tables/${item}/turns
      metrics:
        - metrics/${item}/turns.json
  check-references:
    foreach: ${avsd.references}
    do:
      cmd: turnpath stage check-references avsd ${key}
      deps:
        - fingerprints/check-references.json
        - inputs/avsd/${key}
        - ${item.file}
      metrics:
        - metrics/avsd/answers/${key}.json
  tokens:
    foreach: ${corpora.graphs}
    do:
      cmd: turnpath stage tokens ${item}
      deps:
        - fingerprints/tokens.json
        - tables/${item}/turns
      params:
        - graph.spacy_model
      outs:
        - tables/${item}/tokens
      metrics:
        - metrics/${item}/tokens.json
  mentions:
    foreach: ${corpora.graphs}
    do:
      cmd: turnpath stage mentions ${item}
      deps:
        - fingerprints/mentions.json
        - tables/${item}/turns
        - tables/${item}/tokens
      params:
        - graph.resolver
        - graph.min_confidence
        - graph.spacy_model
      outs:
        - tables/${item}/mentions
      metrics:
        - metrics/${item}/mentions.json
  subnodes:
    foreach: ${corpora.graphs}
    do:
      cmd: turnpath stage subnodes ${item}
      deps:
        - fingerprints/subnodes.json
        - fingerprints/stop-words-${item}.json
        - tables/${item}/tokens
        - tables/${item}/mentions
      params:
        - graph.semantics
      outs:
        - tables/${item}/subnodes
      metrics:
        - metrics/${item}/subnodes.json
  links:
    foreach: ${corpora.graphs}
    do:
      cmd: turnpath stage links ${item}
      deps:
        - fingerprints/links.json
        - tables/${item}/turns
        - tables/${item}/tokens
        - tables/${item}/mentions
        - tables/${item}/subnodes
      params:
        - graph.spacy_model
        - graph.vectors
        - graph.threshold
        - graph.semantics
        - graph.global_threshold
        - graph.encoder
        - graph.encoder_threshold
        - graph.max_links
        - graph.edge_rule
      outs:
        - tables/${item}/links
        - tables/${item}/edges
      metrics:
        - metrics/${item}/links.json
  relevance:
    foreach: ${corpora.graphs}
    do:
      cmd: turnpath stage relevance ${item}
      deps:
        - fingerprints/relevance.json
        - fingerprints/stop-words-${item}.json
        - tables/${item}/turns
        - tables/${item}/tokens
        - tables/${item}/mentions
        - tables/${item}/subnodes
      params:
        - graph.spacy_model
        - graph.vectors
        - graph.threshold
        - graph.max_relevant
        - graph.relevance_encoder
        - graph.relevance_reranker
      outs:
        - tables/${item}/relevance
      metrics:
        - metrics/${item}/relevance.json
  paths:
    foreach: ${corpora.graphs}
    do:
      cmd: turnpath stage paths ${item}
      deps:
        - fingerprints/paths.json
        - fingerprints/weighted-paths-${item}.json
        - tables/${item}/turns
        - tables/${item}/links
        - tables/${item}/edges
        - tables/${item}/tokens
        - tables/${item}/mentions
        - tables/${item}/subnodes
      params:
        - graph.max_ties
        - graph.semantics
      outs:
        - tables/${item}/paths
      metrics:
        - metrics/${item}/paths.json
  statistics:
    foreach: ${corpora.graphs}
    do:
      cmd: turnpath stage statistics ${item}
      deps:
        - fingerprints/statistics.json
        - tables/${item}/dialogues
        - tables/${item}/turns
        - tables/${item}/tokens
        - tables/${item}/mentions
        - tables/${item}/subnodes
        - tables/${item}/links
        - tables/${item}/edges
        - tables/${item}/relevance
        - tables/${item}/paths
      outs:
        - tables/${item}/README.md
      metrics:
        - metrics/${item}/graphs.json
      plots:
        - metrics/${item}/path_lengths.json:
            template: bar_horizontal
            title: Ground-truth paths by length
            x: turns
            y: group
  features:
    foreach: ${corpora.pdc}
    do:
      cmd: turnpath stage features avsd
      deps:
        - fingerprints/features.json
        - fingerprints/videos-avsd.json
        - tables/avsd/dialogues
      params:
        - video
      outs:
        - inputs/_video_features/avsd
  read-features:
    foreach: ${corpora.pdc}
    do:
      cmd: turnpath stage read-features avsd
      deps:
        - fingerprints/read-features.json
        - fingerprints/features-avsd.json
        - inputs/_video_features/avsd
      outs:
        - inputs/features
  digest-pdc-data:
    matrix:
      corpus: ${corpora.pdc}
      reads:
        - edges-false-false: tables/avsd/edges
          edges-${pdc.model.graph_propagation}-${pdc.model.path_propagation}: fingerprints/digest-pdc-data.json
          paths-false-false: tables/avsd/paths
          paths-${pdc.model.graph_propagation}-${pdc.model.path_propagation}: fingerprints/digest-pdc-data.json
          edges-true: fingerprints/digest-pdc-data.json
          edges-${pdc.model.retrieval}: tables/avsd/edges
          paths-true: fingerprints/digest-pdc-data.json
          paths-${pdc.model.retrieval}: tables/avsd/paths
          relevance-true: fingerprints/digest-pdc-data.json
          relevance-${pdc.model.retrieval}: tables/avsd/relevance
          relevance-relevance: fingerprints/digest-pdc-data.json
          relevance-${pdc.model.paths}: tables/avsd/relevance
          relevance-selected: fingerprints/digest-pdc-data.json
    cmd: turnpath stage digest-pdc-data avsd
    deps:
      - fingerprints/digest-pdc-data.json
      - inputs/avsd
      - inputs/features
      - tables/avsd/dialogues
      - tables/avsd/turns
      - ${item.reads.edges-false-false}
      - ${item.reads.paths-false-false}
      - ${item.reads.edges-true}
      - ${item.reads.paths-true}
      - ${item.reads.relevance-true}
      - ${item.reads.relevance-relevance}
      - ${item.reads.relevance-selected}
    params:
      - avsd.train
      - avsd.valid
      - avsd.tests
      - pdc.model.paths
      - pdc.model.retrieval
      - pdc.model.graph_propagation
      - pdc.model.path_propagation
    outs:
      - inputs/_training/avsd-pdc.text.json
      - inputs/_training/avsd-pdc.json
      - inputs/_inference/avsd-pdc/tests.json
  train-pdc:
    foreach: ${corpora.pdc}
    do:
      cmd: turnpath stage train-pdc avsd
      deps:
        - fingerprints/train-pdc.json
        - inputs/_training/avsd-pdc.text.json
        - inputs/_training/avsd-pdc.json
      params:
        - avsd.train
        - avsd.valid
        - pdc.model
        - pdc.training
      outs:
        - models/pdc
      metrics:
        - metrics/pdc/metrics.json
      plots:
        - metrics/pdc/plots/metrics:
            x: step
            x_label: epoch
  train-reranker:
    foreach: ${corpora.reranker}
    do:
      cmd: turnpath stage train-reranker avsd
      deps:
        - fingerprints/train-reranker.json
        - inputs/_training/avsd-pdc.text.json
      params:
        - avsd.train
        - avsd.valid
        - pdc.model.captions
        - pdc.training.held_out_share
        - stm
      outs:
        - models/reranker/avsd
        - inputs/_inference/avsd-pdc/reranker.json
      metrics:
        - metrics/reranker/metrics.json
      plots:
        - metrics/reranker/plots/metrics:
            x: step
            x_label: epoch
  validate-pdc:
    foreach: ${corpora.pdc}
    do:
      cmd: turnpath stage validate-pdc avsd
      deps:
        - fingerprints/validate-pdc.json
        - inputs/features
        - models/pdc
        - inputs/_inference/avsd-pdc
        - inputs/_training/avsd-pdc.text.json
        - inputs/_training/avsd-pdc.json
        - tables/avsd/links
        - tables/avsd/edges
        - tables/avsd/paths
      params:
        - avsd.train
        - avsd.valid
        - pdc.search
      outs:
        - results/pdc/validation.json
      metrics:
        - metrics/avsd/validation.json
  answer:
    foreach: ${avsd.tests}
    do:
      cmd: turnpath stage answer avsd ${item}
      deps:
        - fingerprints/answer.json
        - inputs/features
        - models/pdc
        - inputs/_inference/avsd-pdc
      params:
        - pdc.search
      outs:
        - results/avsd/${item}.json
  score-answers:
    foreach: ${avsd.references}
    do:
      cmd: turnpath stage score-answers avsd ${key}
      deps:
        - fingerprints/score-answers.json
        - results/avsd/${key}.json
        - ${item.file}
      params:
        - avsd.references.${key}.protocol
      metrics:
        - metrics/avsd/scores/${key}.json
  oracle-paths:
    foreach: ${avsd.oracle}
    do:
      cmd: turnpath stage oracle-paths avsd ${key}
      deps:
        - fingerprints/oracle-paths.json
        - fingerprints/stop-words-avsd.json
        - fingerprints/weighted-paths-avsd.json
        - tables/avsd/turns
        - ${item}
      params:
        - graph
      outs:
        - tables/oracle/${key}
  answer-oracle:
    foreach: ${avsd.oracle}
    do:
      cmd: turnpath stage answer-oracle avsd ${key}
      deps:
        - fingerprints/answer-oracle.json
        - inputs/features
        - models/pdc
        - inputs/_inference/avsd-pdc
        - tables/oracle/${key}
        - ${item}
      params:
        - pdc.search
        - avsd.references.${key}.protocol
      outs:
        - results/oracle/${key}.json
      metrics:
        - metrics/oracle/scores/${key}.json
  candidates:
    foreach: ${corpora.stm}
    do:
      cmd: turnpath stage candidates noesis
      deps:
        - fingerprints/candidates.json
        - inputs/noesis
        - tables/noesis/dialogues
        - tables/noesis/turns
      params:
        - noesis.files
      outs:
        - tables/noesis/README.md
        - tables/noesis/candidates
        - tables/noesis/options
      metrics:
        - metrics/noesis/candidates.json
  conversations:
    matrix:
      graphs ['avsd', 'conversations']: []
      graphs ${corpora.graphs}: ${corpora.stm}
    cmd: turnpath stage conversations noesis
    deps:
      - fingerprints/conversations.json
      - tables/noesis/dialogues
      - tables/noesis/turns
    outs:
      - tables/conversations/dialogues
      - tables/conversations/turns
    metrics:
      - metrics/noesis/conversations.json
  digest-stm-data:
    matrix:
      corpus: ${corpora.stm}
      reads:
        - edges-0: tables/conversations/edges
          edges-${stm.model.linked_turns}: fingerprints/digest-stm-data.json
          paths-0: tables/conversations/paths
          paths-${stm.model.linked_turns}: fingerprints/digest-stm-data.json
    cmd: turnpath stage digest-stm-data noesis
    deps:
      - fingerprints/digest-stm-data.json
      - tables/noesis/dialogues
      - tables/noesis/turns
      - tables/noesis/candidates
      - tables/noesis/options
      - ${item.reads.edges-0}
      - ${item.reads.paths-0}
    params:
      - noesis.train
      - noesis.valid
      - noesis.tests
      - stm.model.linked_turns
    outs:
      - inputs/_training/noesis-stm.json
      - inputs/_inference/noesis-stm/tests.json
  train-stm:
    foreach: ${corpora.stm}
    do:
      cmd: turnpath stage train-stm noesis
      deps:
        - fingerprints/train-stm.json
        - inputs/_training/noesis-stm.json
      params:
        - noesis.train
        - noesis.valid
        - stm
      outs:
        - models/stm
      metrics:
        - metrics/stm/metrics.json
      plots:
        - metrics/stm/plots/metrics:
            x: step
            x_label: epoch
  rank:
    foreach: ${noesis.tests}
    do:
      cmd: turnpath stage rank noesis ${item}
      deps:
        - fingerprints/rank.json
        - models/stm
        - inputs/_inference/noesis-stm/tests.json
      params:
        - noesis.text_ids
      outs:
        - results/noesis/${item}.json
  score-ranking:
    foreach: ${noesis.answers}
    do:
      cmd: turnpath stage score-ranking noesis ${key}
      deps:
        - fingerprints/score-ranking.json
        - results/noesis/${key}.json
        - ${item}
      metrics:
        - metrics/noesis/scores/${key}.json
