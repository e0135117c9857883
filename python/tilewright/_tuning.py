"""Running a tuning session so that Python stays responsive."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from tilewright import _core


@dataclass(frozen=True)
class TuneProgress:
    """A session so far. The last two times are those of one run of the whole model."""

    trials: int
    elapsed_seconds: float
    untuned_seconds: float
    tuned_seconds: float
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class TuneResult(TuneProgress):
    has_converged: bool


def run_session(
    pipeline: _core.Pipeline,
    seconds: float,
    options: _core.Options,
    seed: int,
    on_progress: Callable[[TuneProgress], object] | None = None,
    share: tuple[int, int] = (0, 1),
) -> tuple[TuneResult, list[str]]:
    """Return the result and the warnings. Any exception here, Ctrl-C too, stops the session."""
    session = _core.Session(pipeline)
    with ThreadPoolExecutor(1) as thread:
        try:
            running = thread.submit(session.run, seconds, options, seed, *share)
            is_over = False
            while not is_over:
                is_over = bool(wait([running], timeout=0.2).done)
                if on_progress and (news := session.take_news()):
                    on_progress(TuneProgress(**news))
        finally:
            session.stop()
    fields, warnings = running.result()
    return TuneResult(**fields), warnings
