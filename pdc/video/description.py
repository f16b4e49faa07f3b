"""A generated caption for a video: what a vision-language model sees, and what Whisper hears."""

import re
import zlib
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from typing import Any

import numpy as np
import torch

from dialogcore.runtime.devices import choose_device
from dialogcore.runtime.gpu_memory import explaining_out_of_memory
from dialogcore.runtime.hugging_face import MODEL_OPTIONS, loading
from pdc.video.container import VideoFile
from pdc.video.frames import spaced_frames, step_count
from pdc.video.settings import DescriptionSettings
from pdc.video.sound import sound_windows

# Asked "what happens in this video", SmolVLM2 invents a person where it sees none.
_PROMPT = "Describe what you see in one or two sentences."
_MOST_FRAMES, _FRAME_SIDE, _MOST_TOKENS = 3, 512, 60
MOST_WORDS, MOST_WINDOWS = 60, 4
_SAMPLE_RATE, _WINDOW_SECONDS = 16_000, 30
# 60 dB below full scale.
_SILENT_PEAK = 0.001
_MOST_NO_SPEECH, _LEAST_LOG_PROBABILITY, _MOST_COMPRESSION = 0.5, -1.0, 2.4
# Whisper's names for other sounds, such as [Music], (dog barks) and a line between two notes.
_SOUND_LABEL = re.compile(r"\[[^]]*]?|\([^)]*\)?|\*[^*]*\*?|[♪♫][^♪♫]*[♪♫]?")


@dataclass(frozen=True)
class Description:
    seen: str
    """Empty for a file without a picture."""
    heard: str
    """Empty if no speech was recognised."""

    @property
    def caption(self) -> str:
        return " ".join(filter(None, [self.seen, self.heard and f"Someone says: {self.heard}"]))


@explaining_out_of_memory("describing a video", "the size of the vision model")
def describe(video: VideoFile, settings: DescriptionSettings) -> Description:
    # Speech first: it is quicker, and so is the refusal of a mistyped model.
    heard = transcribe_video(video, settings.speech_model)
    return Description(_caption_frames(video, settings.vision_model), heard)


@torch.inference_mode()
def _caption_frames(video: VideoFile, name: str) -> str:
    from PIL import Image

    count = min(step_count(video.seconds, 1), _MOST_FRAMES)
    images = [Image.fromarray(frame) for _, frame in spaced_frames(video, count, _FRAME_SIDE)]
    if not images:
        return ""
    processor, model = _vision_model(name)
    content = [*({"type": "image"} for _ in images), {"type": "text", "text": _PROMPT}]
    prompt = processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    given = processor(text=prompt, images=images, return_tensors="pt").to(model.device)
    tokens = model.generate(**given, max_new_tokens=_MOST_TOKENS, do_sample=False)
    text = processor.decode(tokens[0, given["input_ids"].size(1) :], skip_special_tokens=True)
    return whole_sentences(text)


def whole_sentences(text: str) -> str:
    """Give a text on one line, less a last sentence that the limit on tokens has broken off."""
    line = " ".join(text.split())
    ended = re.match(r'.*[.!?]"?(?= |$)', line)
    return ended[0] if ended else line


@lru_cache(maxsize=1)
def _vision_model(name: str) -> tuple[Any, Any]:
    import transformers

    with loading(name, "The vision model", "a vision-language model"):
        model = transformers.AutoModelForImageTextToText.from_pretrained(name, **MODEL_OPTIONS)
        if model.config.model_type in ("smolvlm", "idefics3"):
            # SmolVLM's own processor needs torchvision, and its predecessor's makes the same input.
            own, _ = transformers.Idefics3Processor.get_processor_dict(name)
            processor = transformers.Idefics3Processor(
                transformers.Idefics3ImageProcessorPil.from_pretrained(
                    name, do_image_splitting=False, size={"longest_edge": _FRAME_SIDE}
                ),
                transformers.AutoTokenizer.from_pretrained(name),
                image_seq_len=own["image_seq_len"],
                chat_template=own["chat_template"],
            )
        else:
            processor = transformers.AutoProcessor.from_pretrained(name)
        return processor, model.eval().to(choose_device())


def transcribe_video(video: VideoFile, name: str) -> str:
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
