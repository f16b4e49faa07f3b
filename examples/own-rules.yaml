# `turnpath table own-rules.yaml`, in a workspace whose params.yaml has `plugins: [own_rules]`.
rows:
  default:
    title: The paper's edges, and learned paths
  nearby:
    title: Edges that span at most two turns
    graph.edge_rule: nearby
  strongest:
    title: The most similar turn as the path
    pdc.model.paths: strongest
