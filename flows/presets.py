"""The three presets, as changes to bundled/params.yaml, which is the `cpu` preset."""

from typing import Any

PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "sample": {
        "model": {"min_word_count": 1, "width": 64},
        "training": {"epochs": 12, "learning_rate": 0.004},
    },
    "cpu": {},
    # Appendix A gives the epochs, the warm-up, and ranges for width, heads and dropout.
    "paper": {
        "model": {
            "width": 256,
            "heads": 8,
            "decoder_layers": 3,
            "encoder_layers": 0,
            "path_dropout": 0.2,
            "copy_words": False,
        },
        "training": {
            "epochs": 50,
            "warmup_epochs": 5,
            "learning_rate": 0.0005,
            "decoder_path": "ground_truth",
        },
    },
}
