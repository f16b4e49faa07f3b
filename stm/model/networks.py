"""The networks by the name that `stm.model.name` gives them."""

from stm.config import ModelName
from stm.model.baselines.dam import DAM
from stm.model.baselines.dual_encoders import DME, DualLSTM
from stm.model.baselines.smn import SMN
from stm.model.baselines.tfidf import TfIdf
from stm.model.ranker import Ranker
from stm.model.spatio_temporal import STM

NETWORKS: dict[ModelName, type[Ranker]] = {
    "stm": STM,
    "dual_lstm": DualLSTM,
    "dme": DME,
    "dme_smn": SMN,
    "dam": DAM,
    "dam_finetuned": DAM,
    "tfidf": TfIdf,
}
