"""The speech in a video, by Whisper, without the words that Whisper invents where there is none."""

import re
import zlib
from functools import lru_cache
from math import ceil
from typing import Any

import numpy as np
import torch

from dialogcore.runtime.devices import choose_device
from dialogcore.runtime.hugging_face import MODEL_OPTIONS, loading
from pdc.video.container import VideoFile
from pdc.video.sound import sound_windows

MOST_WORDS, MOST_WINDOWS = 60, 4
_SAMPLE_RATE, _WINDOW_SECONDS = 16_000, 30
# 60 dB below full scale.
_SILENT_PEAK = 0.001
_MOST_NO_SPEECH, _LEAST_LOG_PROBABILITY, _MOST_COMPRESSION = 0.5, -1.0, 2.4
# Whisper's names for other sounds, such as [Music], (dog barks) and a line between two notes.
_SOUND_LABEL = re.compile(r"\[[^]]*]?|\([^)]*\)?|\*[^*]*\*?|[♪♫][^♪♫]*[♪♫]?")


def heard_speech(video: VideoFile, name: str) -> str:
    """Give the first words that are spoken, in English, from the first windows that have sound."""
    words, listened = list[str](), 0
    sizes = [_WINDOW_SECONDS * _SAMPLE_RATE] * ceil(video.seconds / _WINDOW_SECONDS)
    for samples in sound_windows(video, _SAMPLE_RATE, sizes):
        if np.abs(samples).max() > _SILENT_PEAK:
            words, listened = words + transcribe(samples, name).split(), listened + 1
        if len(words) > MOST_WORDS or listened == MOST_WINDOWS:
            break
    return " ".join(words[:MOST_WORDS]) + (" ..." if len(words) > MOST_WORDS else "")


@torch.inference_mode()
def transcribe(samples: np.ndarray, name: str) -> str:
    """Give the speech in 30 s of samples, or nothing if any of Whisper's three signs doubts it.

    Whisper's own rule drops a window only if two of them agree, which lets noise become words.
    """
    processor, model = _speech_model(name)
    settings = model.generation_config
    spectrogram = processor(samples, sampling_rate=_SAMPLE_RATE, return_tensors="pt").input_features
    encoded = model.model.encoder(spectrogram.to(model.device))
    start = torch.tensor([[settings.decoder_start_token_id]], device=model.device)
    log_p = model(encoder_outputs=encoded, decoder_input_ids=start).logits[0].log_softmax(-1)
    # The token for "no speech" has had two names, and always this place.
    if log_p[0, settings.no_timestamps_token_id - 1].exp() > _MOST_NO_SPEECH:
        return ""
    task = {"task": "translate"} if getattr(settings, "is_multilingual", False) else {}
    found = model.generate(
        encoder_outputs=encoded,
        max_new_tokens=2 * MOST_WORDS,
        return_dict_in_generate=True,
        output_scores=True,
        **task,
    )
    steps = model.compute_transition_scores(found.sequences, found.scores, normalize_logits=True)
    text = processor.decode(found.sequences[0], skip_special_tokens=True)
    repeats = len(text.encode()) / len(zlib.compress(text.encode())) > _MOST_COMPRESSION
    spoken = _SOUND_LABEL.sub(" ", text).strip()
    is_sure = steps.mean() > _LEAST_LOG_PROBABILITY and not repeats
    return spoken if is_sure and re.search(r"\w", spoken) else ""


@lru_cache(maxsize=1)
def _speech_model(name: str) -> tuple[Any, Any]:
    from transformers import AutoConfig, WhisperForConditionalGeneration, WhisperProcessor

    with loading(name, "The speech model", "a Whisper model"):
        if (kind := AutoConfig.from_pretrained(name).model_type) != "whisper":
            raise ValueError(f"it is of the type {kind}")
        model = WhisperForConditionalGeneration.from_pretrained(name, **MODEL_OPTIONS)
        return WhisperProcessor.from_pretrained(name), model.eval().to(choose_device())
