"""The decorators that add a user's own code to Turnpath. docs/reference/plugins.md has each."""

from dialogcore.plugins import CORPORA as corpus
from dialogcore.plugins import DECODERS as decoder
from dialogcore.plugins import EDGE_RULES as edge_rule
from dialogcore.plugins import PATH_RULES as path_rule
from dialogcore.plugins import RANKERS as ranker
from dialogcore.plugins import READERS as reader

__all__ = ["corpus", "decoder", "edge_rule", "path_rule", "ranker", "reader"]
