import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from tests.stm.support import WORDS


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory):
    """A tiny untrained BERT, so that no test needs a download."""
    folder = tmp_path_factory.mktemp("encoder")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
    )
    BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(folder)
    return str(folder)
