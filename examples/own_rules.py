"""An edge rule and a path rule. docs/guide/own-code.md trains with them."""

import polars as pl

import turnpath


@turnpath.register.edge_rule("nearby")
def nearby(tables):
    """Keep the paper's edges only where they span at most two turns."""
    return tables["edges"].filter(pl.col("source") - pl.col("target") <= 2)


@turnpath.register.path_rule("strongest")
def strongest(graph):
    """Take one step, to the turn that the question is most similar to."""
    own = [edge for edge in graph.edges if edge.source == graph.turn]
    best = max(own, key=lambda edge: (edge.similarity, edge.target), default=None)
    return [graph.turn, best.target] if best else [graph.turn]
