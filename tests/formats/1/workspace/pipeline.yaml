# The one pipeline of every workspace. `turnpath init` copies this file, and params.yaml fills it in.
stages:
  # DVC doesn't follow imports, and installed code has no path that a lock file could share.
  # This checks params.yaml, and writes for each stage a digest of the code that it runs.
  fingerprints:
    cmd: turnpath stage fingerprints
    always_changed: true
    outs:
      - fingerprints
      - inputs/features/_keys.json
      - models/reranker/_keys.json

  read-avsd:
    foreach: ${avsd.files}
    do:
      cmd: turnpath stage read-avsd ${key}
      deps:
        - fingerprints/read-avsd.json
        - ${item}
      outs:
        - inputs/avsd/${key}

  read-features:
    foreach: ${avsd.features}
    do:
      cmd: turnpath stage read-features ${key}
      deps:
        - fingerprints/read-features.json
        - ${item}
      outs:
        - inputs/features/${key}.json

  read-noesis:
    foreach: ${noesis.files}
    do:
      cmd: turnpath stage read-noesis ${key}
      deps:
        - fingerprints/read-noesis.json
        - ${item}
      outs:
        - inputs/noesis/${key}

  check-answers:
    foreach: ${noesis.answers}
    do:
      cmd: turnpath stage check-answers ${key}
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

  # STM's contexts without repeats. List `conversations` in corpora.graphs for their graphs.
  conversations:
    foreach: ${corpora.stm}
    do:
      cmd: turnpath stage conversations ${item}
      deps:
        - fingerprints/conversations.json
        - tables/${item}/dialogues
        - tables/${item}/turns
      outs:
        - tables/conversations/dialogues
        - tables/conversations/turns
      metrics:
        - metrics/${item}/conversations.json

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
        - tables/${item}/tokens
      params:
        - graph.resolver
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
        - tables/${item}/subnodes
      params:
        - graph.spacy_model
        - graph.threshold
        - graph.vectors
        - graph.semantics
        - graph.global_threshold
        - graph.encoder
        - graph.encoder_threshold
      outs:
        - tables/${item}/links
        - tables/${item}/edges
      metrics:
        - metrics/${item}/links.json

  paths:
    foreach: ${corpora.graphs}
    do:
      cmd: turnpath stage paths ${item}
      deps:
        - fingerprints/paths.json
        - tables/${item}/turns
        - tables/${item}/links
        - tables/${item}/edges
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

  train-pdc:
    foreach: ${corpora.pdc}
    do:
      cmd: turnpath stage train-pdc ${item}
      deps:
        - fingerprints/train-pdc.json
        - inputs/features
        - tables/${item}/dialogues
        - tables/${item}/turns
        - tables/${item}/edges
        - tables/${item}/paths
      params:
        - ${item}.train
        - ${item}.valid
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
      cmd: turnpath stage train-reranker ${item}
      deps:
        - fingerprints/train-reranker.json
        - tables/${item}/dialogues
        - tables/${item}/turns
        - tables/${item}/edges
        - tables/${item}/paths
      params:
        - ${item}.train
        - ${item}.valid
        - pdc.model.captions
        - pdc.training.held_out_share
        - stm
      outs:
        - models/reranker/${item}
      metrics:
        - metrics/reranker/metrics.json
      plots:
        - metrics/reranker/plots/metrics:
            x: step
            x_label: epoch

  validate-pdc:
    foreach: ${corpora.pdc}
    do:
      cmd: turnpath stage validate-pdc ${item}
      deps:
        - fingerprints/validate-pdc.json
        - inputs/features
        - models/pdc
        - models/reranker
        - tables/${item}/dialogues
        - tables/${item}/turns
        - tables/${item}/links
        - tables/${item}/edges
        - tables/${item}/paths
      params:
        - ${item}.train
        - ${item}.valid
        - pdc.search
      outs:
        - results/pdc/validation.json
      metrics:
        - metrics/${item}/validation.json

  answer:
    foreach: ${avsd.tests}
    do:
      cmd: turnpath stage answer ${item}
      deps:
        - fingerprints/answer.json
        - inputs/features
        - models/pdc
        - models/reranker
        - tables/avsd/dialogues
        - tables/avsd/turns
        - tables/avsd/edges
      params:
        - pdc.search
      outs:
        - results/avsd/${item}.json

  score-answers:
    foreach: ${avsd.references}
    do:
      cmd: turnpath stage score-answers ${key}
      deps:
        - fingerprints/score-answers.json
        - results/avsd/${key}.json
        - ${item.file}
      params:
        - avsd.references.${key}.protocol
      metrics:
        - metrics/avsd/scores/${key}.json

  # These two read test answers. No other stage reads what they write.
  oracle-paths:
    foreach: ${avsd.oracle}
    do:
      cmd: turnpath stage oracle-paths ${key}
      deps:
        - fingerprints/oracle-paths.json
        - tables/avsd/turns
        - ${item}
      params:
        - graph
      outs:
        - tables/oracle/${key}

  answer-oracle:
    foreach: ${avsd.oracle}
    do:
      cmd: turnpath stage answer-oracle ${key}
      deps:
        - fingerprints/answer-oracle.json
        - inputs/features
        - models/pdc
        - models/reranker
        - tables/avsd/dialogues
        - tables/avsd/turns
        - tables/avsd/edges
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
      cmd: turnpath stage candidates ${item}
      deps:
        - fingerprints/candidates.json
        - inputs/${item}
        - tables/${item}/dialogues
        - tables/${item}/turns
      params:
        - ${item}.files
      outs:
        - tables/${item}/README.md
        - tables/${item}/candidates
        - tables/${item}/options
      metrics:
        - metrics/${item}/candidates.json

  train-stm:
    foreach: ${corpora.stm}
    do:
      cmd: turnpath stage train-stm ${item}
      deps:
        - fingerprints/train-stm.json
        - tables/${item}/dialogues
        - tables/${item}/turns
        - tables/${item}/candidates
        - tables/${item}/options
        - tables/conversations
      params:
        - ${item}.train
        - ${item}.valid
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
      cmd: turnpath stage rank ${item}
      deps:
        - fingerprints/rank.json
        - models/stm
        - tables/noesis/dialogues
        - tables/noesis/turns
        - tables/noesis/candidates
        - tables/noesis/options
        - tables/conversations
      outs:
        - results/noesis/${item}.json

  score-ranking:
    foreach: ${noesis.answers}
    do:
      cmd: turnpath stage score-ranking ${key}
      deps:
        - fingerprints/score-ranking.json
        - results/noesis/${key}.json
        - ${item}
      metrics:
        - metrics/noesis/scores/${key}.json
