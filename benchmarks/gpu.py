"""python -m benchmarks.gpu: prove the GPU path for every preset's models, and time it.

It needs only the checkout and the models' own libraries. docs/reference/gpu.md explains its tables.
"""

import argparse
import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import transformers

from benchmarks.gpu_inputs import Inputs
from benchmarks.gpu_jobs import Job, jobs
from dialogcore.runtime.devices import on_gpu
from dialogcore.training.checkpoints import CHECKPOINT_SECONDS
from dialogcore.training.loop import Epoch, quiet_lightning

# bfloat16 has 8 bits of precision, and a GPU's sums come in no fixed order.
_LOSS_TOLERANCE, _SCORE_TOLERANCE, _RESUME_TOLERANCE = 0.02, 0.05, 0.02
_WARM_UP_STEPS, _TIMED_SECONDS = 12, 6
_AVSD_DIALOGUES, _LARGE_BATCH = (7659, 1787), 128
_MEMORY_PER_PROCESS = 5 * 2**30


@dataclass
class Run:
    epochs: list[Epoch] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    baseline: float = 0
    loss_gap: float = 0
    score_gap: float = 0


def unbroken(job: Job, work: Path) -> Run:
    """Train, and compare the model's outputs with those of a CPU in float32."""
    data, run = job.data(work), Run()
    model = job.train(data, work, run.epochs.append, lambda done, _: run.steps.append(done))
    loss, scores = job.outputs(model, data)
    with (
        patch.dict(os.environ, TURNPATH_DEVICE="cpu"),
        patch("dialogcore.runtime.devices.has_bfloat16", lambda device: False),
    ):
        exact_loss, exact = job.outputs(model, data)
    run.baseline, run.loss_gap = job.baseline(data), abs(loss - exact_loss) / max(exact_loss, 1)
    run.score_gap = float(np.linalg.norm(scores - exact) / np.linalg.norm(exact))
    return run


def killed(job: Job, work: Path) -> None:
    """Train into the second epoch, and end as `kill -9` would end it."""

    def on_step(done: int, total: int) -> None:
        if done > 0.7 * total:
            os.kill(os.getpid(), signal.SIGKILL)

    if job.inputs.is_small:
        os.environ[CHECKPOINT_SECONDS] = "0"
    job.train(job.data(work), work, lambda epoch: None, on_step)


def resumed(job: Job, work: Path) -> Run:
    run = Run()
    job.train(job.data(work), work, run.epochs.append, lambda done, _: run.steps.append(done))
    return run


def check_row(job: Job, whole: Run, broken: Run) -> tuple[list[str], list[str]]:
    """Give a row of the table of checks, and the names of those that failed."""
    figure, pairs = whole.epochs[-1][job.figure], zip(whole.epochs, broken.epochs, strict=True)
    gap = max(abs(a["train_loss"] - b["train_loss"]) / max(a["train_loss"], 1) for a, b in pairs)
    passed = {
        "loss": whole.loss_gap <= _LOSS_TOLERANCE,
        "scores": whole.score_gap <= _SCORE_TOLERANCE,
        "learning": job.has_learned(figure, whole.baseline),
        "resuming": broken.steps[0] > 1 and gap <= (_RESUME_TOLERANCE if on_gpu() else 0),
    }
    failed = [name for name, has_passed in passed.items() if not has_passed]
    learned = f"{job.figure} {figure:.2f} ({whole.baseline:.2f})"
    gaps = f"{whole.loss_gap:.1e}", f"{whole.score_gap:.1e}"
    verdict = f"FAILED: {', '.join(failed)}" if failed else "passed"
    return [job.name, *gaps, learned, f"{gap:.1e} from step {broken.steps[0]}", verdict], failed


class _Enough(Exception):
    """Ends a training that has been timed."""


def step_speed(job: Job, work: Path) -> list[str]:
    """Time the training steps that follow a warm-up, for a few seconds or to the epoch's end."""
    warm_up, steps = (1, 4) if job.inputs.is_small else (_WARM_UP_STEPS, 250)
    job = replace(job, counts=(steps * job.batch_size, job.counts[1]))
    with ExitStack() as stack, suppress(_Enough):

        def on_step(done: int, _: int) -> None:
            nonlocal meter, timed
            timed = done - warm_up
            if not timed:
                meter = stack.enter_context(_metered())
            elif timed > 0 and (
                done == steps or time.perf_counter() > meter.start + _TIMED_SECONDS
            ):
                raise _Enough

        meter, timed = _Meter(), 0
        job.train(job.data(work), work, lambda epoch: None, on_step)
    rate = f"{timed * job.batch_size / meter.seconds:,.0f} {job.unit}"
    return [job.name, str(job.batch_size), f"{1000 * meter.seconds / timed:.0f}", rate, *meter.use]


def epoch_speed(job: Any, work: Path, epochs: int) -> list[str]:
    """Time whole epochs after the first, with their validation and checkpoints, at AVSD's size."""
    size, counts = (4, (8, 4)) if job.inputs.is_small else (_LARGE_BATCH, _AVSD_DIALOGUES)
    training = replace(job.training, dialogues_per_batch=size, epochs=epochs)
    job = replace(job, counts=counts, training=training)
    data, start, meters = job.data(work), time.perf_counter(), []
    with ExitStack() as stack:

        def on_epoch(epoch: Epoch) -> None:
            if epoch["epoch"] == 1:
                meters.append(stack.enter_context(_metered()))
            if epoch["epoch"] == epochs:
                stack.close()

        job.train(data, work, on_epoch, lambda done, total: None)
    first, later = meters[0].start - start, meters[0].seconds / (epochs - 1)
    times = f"{first:.1f}", f"{later:.1f}", f"{(first + 49 * later) / 60:.1f}"
    return [f"{job.name}, {counts[0]:,} dialogues", str(size), *times, *meters[0].use]


@dataclass
class _Meter:
    start: float = 0
    seconds: float = 0
    use: tuple[str, str] = ("", "")
    """The share of the time in which the GPU ran a kernel, and the most memory allocated."""


@contextmanager
def _metered() -> Iterator[_Meter]:
    if not on_gpu():
        meter = _Meter(time.perf_counter())
        yield meter
        meter.seconds = time.perf_counter() - meter.start
        return
    query = ["--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=100"]
    command = ["nvidia-smi", f"--id=GPU-{torch.cuda.get_device_properties(0).uuid}", *query]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sampler:
        try:
            gc.collect()
            torch.cuda.reset_peak_memory_stats()
            torch.cuda.synchronize()
            meter = _Meter(time.perf_counter())
            yield meter
            torch.cuda.synchronize()
            meter.seconds = time.perf_counter() - meter.start
        finally:
            sampler.terminate()
        busy = [int(line) for line in sampler.communicate()[0].split() if line.isdecimal()]
    memory = torch.cuda.max_memory_allocated() / 2**30
    meter.use = f"{np.mean(busy):.0f}%" if busy else "unknown", f"{memory:.1f}"


def _quiet() -> None:
    quiet_lightning()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def _start_process() -> None:
    _quiet()
    torch.set_num_threads(2 if on_gpu() else 1)


def in_process(task: Callable[..., Any], *arguments: Any) -> Any:
    """Run a task in a process of its own, which may be killed."""
    # An import may start CUDA's driver, which doesn't survive a fork.
    context = multiprocessing.get_context("spawn" if on_gpu() else "forkserver")
    with ProcessPoolExecutor(1, context, _start_process) as pool:
        return pool.submit(task, *arguments).result()


def run_checks(every: list[Job], folder: Path) -> bool:
    """Print the table of checks, which run side by side, and tell whether all of them passed."""

    def whole(job: Job) -> Run:
        return in_process(unbroken, job, Path(mkdtemp(dir=folder)))

    def broken(job: Job) -> Run:
        work = Path(mkdtemp(dir=folder))
        with suppress(BrokenProcessPool):
            in_process(killed, job, work)
        return in_process(resumed, job, work)

    count = 1
    if on_gpu():
        room = torch.cuda.get_device_properties(0).total_memory // _MEMORY_PER_PROCESS
        count = max(min(room, os.cpu_count() or 1), 1)
    _heading("model", "loss gap", "score gap", "learns (baseline)", "resumed run's gap", "result")
    failures = []
    with ThreadPoolExecutor(count) as pool:
        started = [(job, pool.submit(whole, job), pool.submit(broken, job)) for job in every]
        for job, *runs in started:
            try:
                cells, failed = check_row(job, *(run.result() for run in runs))
            except Exception as error:
                sys.excepthook(type(error), error, error.__traceback__)
                cells, failed = [job.name, *[""] * 4, f"FAILED: {type(error).__name__}"], ["error"]
            _row(*cells)
            failures += failed
    return not failures


def run_timings(every: list[Job], folder: Path, epochs: int) -> None:
    _heading("model", "batch", "ms a step", "a second", "GPU busy", "GiB")
    for job in every:
        _row(*step_speed(job, Path(mkdtemp(dir=folder))))
    at_full_size = jobs(every[0].inputs)[0]
    _heading(
        "model", "batch", "first epoch, s", "later ones, s", "50 epochs, min", "GPU busy", "GiB"
    )
    _row(*epoch_speed(at_full_size, Path(mkdtemp(dir=folder)), epochs))


def _heading(*names: str) -> None:
    print()
    _row(*names)
    _row(*["---"] * len(names))


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--small", action="store_true", help="tiny models, for a CPU")
    parser.add_argument("--only", choices=["checks", "timings"])
    parser.add_argument("--models", default="", help="only those whose name holds this text")
    parser.add_argument("--epochs", type=int, default=3, help="how many to time at AVSD's size")
    asked, start = parser.parse_args(), time.perf_counter()
    if asked.epochs < 2:
        parser.error("--epochs must be at least 2, as the first is timed apart.")
    if not (on_gpu() or asked.small):
        sys.exit("There is no GPU. To try this command on a CPU, add --small.")
    os.environ["HF_HUB_OFFLINE"] = "1"
    models = [f"transformers.models.{name}.modeling_{name}" for name in ("llama", "gpt2", "mpnet")]
    multiprocessing.set_forkserver_preload(["benchmarks.gpu_jobs", *models])
    device = torch.cuda.get_device_name() if on_gpu() else "CPU"
    versions = f"torch {torch.__version__}, transformers {transformers.__version__}"
    print(f"{device}, {os.cpu_count()} cores, {versions}", flush=True)
    _quiet()
    with TemporaryDirectory() as name:
        inputs = Inputs(Path(name), asked.small)
        if not (chosen := [job for job in jobs(inputs) if asked.models in job.name]):
            parser.error(f"--models is in none of: {'; '.join(job.name for job in jobs(inputs))}")
        inputs.write_shared()
        has_passed = asked.only == "timings" or run_checks(chosen, inputs.folder)
        if asked.only != "checks":
            run_timings(chosen, inputs.folder, asked.epochs)
    print(f"\nThis took {time.perf_counter() - start:.0f} s.")
    sys.exit(None if has_passed else "Some checks failed.")


if __name__ == "__main__":
    main()
