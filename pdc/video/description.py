"""A generated caption for a video: what a vision-language model sees, and what Whisper hears."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch

from dialogcore.runtime.devices import choose_device
from dialogcore.runtime.gpu_memory import explaining_out_of_memory
from dialogcore.runtime.hugging_face import MODEL_OPTIONS, loading
from pdc.video.container import VideoFile
from pdc.video.frames import spaced_frames, step_count
from pdc.video.settings import DescriptionSettings
from pdc.video.speech import heard_speech

# Asked "what happens in this video", SmolVLM2 invents a person where it sees none.
_PROMPT = "Describe what you see in one or two sentences."
_MOST_FRAMES, _FRAME_SIDE, _MOST_TOKENS = 3, 512, 60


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
    heard = heard_speech(video, settings.speech_model)
    return Description(_seen(video, settings.vision_model), heard)


@torch.inference_mode()
def _seen(video: VideoFile, name: str) -> str:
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
