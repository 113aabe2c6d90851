"""Gives a Lightning Trainer the job's ranks, and under --requeue lets it go on where the last attempt stopped.

Lightning does the latter by itself only in a task of srun, and only at USR1. It also saves inside the signal's
handler, where the ranks may be in different collectives.
"""

import functools
import hashlib
import inspect
import itertools
import os
import shutil
import signal
import sys
import threading
from types import ModuleType
from typing import Any, List, Optional

import torch

# EX_TEMPFAIL. A run that was stopped must not pass for one that is done.
STOPPED = 75
received: List[int] = []


def adapt(lightning: ModuleType) -> None:
    fit_to_ranks(lightning.Trainer)
    if "SORTIE_RESUME_DIR" in os.environ:
        make_resumable(lightning)


def fit_to_ranks(trainer_class: Any) -> None:
    init, fit = trainer_class.__init__, trainer_class.fit

    @functools.wraps(init)
    def init_with_ranks(self: Any, *args: Any, **kwargs: Any) -> None:
        world, local = (int(os.environ.get(name, 1)) for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE"))
        # Where Lightning starts the processes itself, it sets only the first.
        if world > 1 and "LOCAL_WORLD_SIZE" in os.environ:
            devices = kwargs.get("devices", "auto")
            # With both at 1, the script wants a Trainer for one rank alone.
            if kwargs.get("num_nodes", 1) == 1 and (devices != 1 or "num_nodes" not in kwargs and local == 1):
                kwargs["num_nodes"] = world // local
            # On a CPU, "auto" means one device.
            if devices == "auto" and (kwargs.get("accelerator") == "cpu" or not torch.cuda.is_available()):
                kwargs["devices"] = local
        init(self, *args, **kwargs)

    @functools.wraps(fit)
    def fit_as_one(self: Any, *args: Any, **kwargs: Any) -> Any:
        world, local = (int(os.environ.get(name, 1)) for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE"))
        if world > 1 and "LOCAL_WORLD_SIZE" in os.environ and (self.num_devices, self.num_nodes) != (local, world // local):
            raise ValueError(
                f"sortie: the job has {world} ranks, {local} on each node, and the Trainer has devices={self.num_devices} and "
                f"num_nodes={self.num_nodes}, so they would not train as one. Leave both out, and submit with --per-gpu."
            )
        return fit(self, *args, **kwargs)

    trainer_class.__init__, trainer_class.fit = init_with_ranks, fit_as_one


def note_signal(number: int, _frame: Any) -> None:
    received.append(number)
    # The signal may have ended a DataLoader's workers too, for which PyTorch would raise an error in mid-step.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def listen(signals: List[int]) -> None:
    for number in signals:
        signal.signal(number, note_signal)


def say(text: str) -> None:
    sys.stderr.write(f"sortie: {text}\n")


def checkpoint_path() -> str:
    """One for each fit of the job: by its command line, and by how many with that line this attempt has begun."""
    line = hashlib.sha256(os.fsencode("\0".join(sys.argv))).hexdigest()[:8]
    for count in itertools.count(1):
        try:
            with open(os.path.join(os.path.dirname(__file__), f"sortie_fit.{os.environ['SORTIE_ATTEMPT']}.{line}.{count}"), "x"):
                break
        except FileExistsError:
            continue
    return os.path.join(os.environ["SORTIE_RESUME_DIR"], f"{os.environ['SORTIE_JOB_ID']}-{line}-{count}.ckpt")


def is_latest(saved: str, given: Any) -> bool:
    """The script's own checkpoint is the later one if the last attempt was killed with no warning."""
    if not os.path.exists(saved):
        return False
    return not (given and os.path.exists(given) and os.path.getmtime(given) > os.path.getmtime(saved))


def save(trainer: Any, path: str) -> None:
    draft = f"{path}.new"
    trainer.save_checkpoint(draft)
    # This waits for a save that runs in the background.
    trainer.strategy.checkpoint_io.teardown()
    trainer.strategy.barrier()
    if trainer.is_global_zero:
        # A sharded checkpoint is a folder.
        if os.path.isdir(path):
            shutil.rmtree(path)
        os.replace(draft, path)
    trainer.strategy.barrier()


def make_resumable(lightning: ModuleType) -> None:
    warning = getattr(signal, "SIG" + os.environ["SORTIE_RESUME_SIGNAL"])
    connector = sys.modules[f"{lightning.__name__}.trainer.connectors.checkpoint_connector"]._CheckpointConnector
    fit, restore = lightning.Trainer.fit, connector._restore_modules_and_callbacks
    is_first_attempt = os.environ["SORTIE_ATTEMPT"] == "1"

    class Saver(lightning.Callback):  # type: ignore[name-defined]
        def __init__(self, path: str, signals: List[int]) -> None:
            self.path, self.signals = path, signals

        def on_train_start(self, *_: Any) -> None:
            # Lightning has put in its own handler for TERM, which saves nothing.
            listen(self.signals)

        def on_train_batch_end(self, trainer: Any, *_: Any, **__: Any) -> None:
            self.stop_if_signalled(trainer)

        def on_validation_batch_end(self, trainer: Any, *_: Any, **__: Any) -> None:
            # Ranks may have different numbers of these.
            if trainer.world_size == 1 and not trainer.sanity_checking:
                self.stop_if_signalled(trainer)

        def on_train_end(self, trainer: Any, *_: Any) -> None:
            self.stop_if_signalled(trainer)
            # What follows may need another attempt. An early stop is not in a checkpoint, and would be undone.
            if not is_first_attempt and not trainer.should_stop:
                save(trainer, self.path)

        def on_exception(self, trainer: Any, _module: Any, error: BaseException) -> None:
            if received and trainer.world_size == 1 and isinstance(error, Exception):
                self.stop_if_signalled(trainer)

        def stop_if_signalled(self, trainer: Any) -> None:
            if not trainer.strategy.reduce_boolean_decision(bool(received), all=False):
                return
            save(trainer, self.path)
            if trainer.is_global_zero:
                say(f"Lightning saved step {trainer.global_step} in {os.path.relpath(self.path)}")
            # torchrun, and Lightning for the ranks that it starts, would report a crash.
            sys.exit(STOPPED if trainer.is_global_zero and "TORCHELASTIC_RESTART_COUNT" not in os.environ else 0)

    @functools.wraps(fit)
    def fit_listening(self: Any, *args: Any, **kwargs: Any) -> Any:
        usual = {number: signal.getsignal(number) for number in (warning, signal.SIGTERM)}
        free = [number for number, handler in usual.items() if handler in (signal.SIG_DFL, signal.default_int_handler)]
        # A script that handles the warning sees to its own checkpoints.
        if warning not in free or threading.current_thread() is not threading.main_thread():
            return fit(self, *args, **kwargs)
        self._sortie_signals = free
        listen(free)
        try:
            return fit(self, *args, **kwargs)
        finally:
            self._sortie_signals = None
            self.callbacks = [callback for callback in self.callbacks if not isinstance(callback, Saver)]
            for number in free:
                signal.signal(number, usual[number])

    # Of a fit's steps, this is the one between the ranks' meeting and the first use of a checkpoint.
    def restore_latest(self: Any, given: Optional[str] = None, *args: Any, **kwargs: Any) -> None:
        trainer = self.trainer
        signals = getattr(trainer, "_sortie_signals", None)
        if not signals or trainer.state.fn != "fit":
            return restore(self, given, *args, **kwargs)
        listen(signals)
        path = checkpoint_path() if trainer.is_global_zero else ""
        path, resumes = trainer.strategy.broadcast((path, is_latest(path, given)))
        trainer.callbacks.append(Saver(path, signals))
        if not resumes:
            if trainer.is_global_zero and not is_first_attempt and not given:
                say("no earlier attempt saved this fit, with this command line, so Lightning starts at step 0")
            return restore(self, given, *args, **kwargs)
        # The job wrote it, and it may hold any of the script's objects.
        trusting = {"weights_only": False} if "weights_only" in inspect.signature(restore).parameters else {}
        return restore(self, path, **trusting)

    lightning.Trainer.fit, connector._restore_modules_and_callbacks = fit_listening, restore_latest
