"""The presets, as changes to bundled/params.yaml, which has the defaults."""

from typing import Any

Changes = dict[tuple[str, ...], dict[str, Any]]

SMALL_CORPUS = 1000
"""A user's corpus of fewer training dialogues would get too few steps from the presets' batches."""
FOR_SMALL_CORPORA: dict[str, Changes] = {
    "cpu": {
        ("pdc", "training"): {"dialogues_per_batch": 2},
        ("stm", "training"): {"examples_per_batch": 8, "epochs": 8},
    },
    "cpu-best": {
        ("pdc", "training"): {
            "dialogues_per_batch": 2,
            "epochs": 3,
            # At the preset's rate, so few dialogues can leave it worse than it was untuned.
            "pretrained_learning_rate": 0.0001,
        },
        ("stm", "training"): {"examples_per_batch": 32, "negatives": 24, "epochs": 3},
    },
}

NO_PROPAGATION = {"graph_propagation": False, "path_propagation": False}
FOR_OWN_CORPORA: dict[str, Changes] = {"cpu-best": {("pdc", "model"): NO_PROPAGATION}}
"""Retrieval follows learned paths there. Graph tokens would cost time, and can't be exported."""

PRESETS: dict[str, Changes] = {
    "sample": {
        ("video",): {"frame_size": 56, "grid": 0, "sound_encoder": "openai/whisper-tiny"},
        # The sample's summaries would give away the colour that only its picture should show.
        ("pdc", "model"): {"captions": "caption", "min_word_count": 1, "width": 64},
        ("pdc", "training"): {"epochs": 12, "learning_rate": 0.004},
        ("stm", "model"): {"hidden": 16, "min_word_count": 2},
        ("stm", "training"): {"epochs": 4, "examples_per_batch": 8},
    },
    "cpu": {
        ("pdc", "model"): {"copy_history": True, "turn_vectors": "words"},
        ("pdc", "training"): {"generate_with_dropout": False},
    },
    "cpu-best": {
        ("pdc", "model"): {
            "decoder": "pretrained",
            "pretrained": "HuggingFaceTB/SmolLM2-135M-Instruct",
        },
        ("pdc", "training"): {
            "epochs": 1,
            "warmup_epochs": 0.05,
            "pretrained_learning_rate": 0.0004,
            "frozen_layers": 15,
            "freeze_embeddings": True,
            "dialogues_per_batch": 4,
            "label_smoothing": 0,
        },
        ("pdc", "search"): {"length_penalty": 0.6},
        ("stm", "model"): {
            "name": "hybrid",
            "encoder": "pretrained",
            "pretrained": "sentence-transformers/all-mpnet-base-v2",
            "max_turns": 30,
            "dropout": 0.1,
            "language_model": "HuggingFaceTB/SmolLM2-135M-Instruct",
        },
        ("stm", "training"): {
            "epochs": 1,
            "frozen_layers": 8,
            "examples_per_batch": 96,
            "negatives": 64,
        },
    },
    # docs/reference/settings.md says which of these the papers give.
    "paper": {
        ("graph",): {"coverage": "count"},
        ("pdc", "model"): {
            "width": 256,
            "heads": 8,
            "decoder_layers": 3,
            "encoder_layers": 0,
            "path_dropout": 0.2,
            "copy_words": False,
            "retrieval": False,
        },
        ("pdc", "training"): {
            "epochs": 50,
            "warmup_epochs": 5,
            "learning_rate": 0.0005,
            "decoder_path": "ground_truth",
            "question_loss_weight": 1,
        },
        ("stm", "model"): {
            "layers": 3,
            "hidden": 150,
            "shared_encoder": False,
            "pretrained": "google-bert/bert-base-uncased",
        },
        ("stm", "training"): {
            "epochs": 20,
            "patience": 3,
            "examples_per_batch": 16,
            "negatives": None,
        },
    },
}
