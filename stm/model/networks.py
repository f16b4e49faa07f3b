"""The networks by the name that `stm.model.name` gives them."""

from stm.config import ModelName
from stm.model.dam import DAM
from stm.model.dual_encoders import DME, DualLSTM
from stm.model.ranker import Ranker
from stm.model.smn import SMN
from stm.model.spatio_temporal import STM
from stm.model.tfidf import TfIdf

NETWORKS: dict[ModelName, type[Ranker]] = {
    "stm": STM,
    "dual_lstm": DualLSTM,
    "dme": DME,
    "dme_smn": SMN,
    "dam": DAM,
    "dam_finetuned": DAM,
    "tfidf": TfIdf,
}
