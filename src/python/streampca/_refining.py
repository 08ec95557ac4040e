"""What the ways of fitting in several passes share."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sklearn.exceptions import ConvergenceWarning
from tqdm.auto import tqdm

from . import _core

#: A smaller residual is never worth a warning.
_CLOSE_ENOUGH = 1e-2


@contextmanager
def pass_progress(n_rows: int | None) -> Iterator[Callable[[int], None]]:
    """A progress bar, and a function to call with the rows read so far in each pass."""
    with tqdm(total=n_rows, desc="pass 1", unit="rows", unit_scale=True) as bar:
        passes, ended, last = 1, False, 0

        def show(done: int) -> None:
            nonlocal passes, ended, last
            if ended or done < last:
                passes += 1
                bar.set_description(f"pass {passes}", refresh=False)
                bar.reset()
            bar.update(done - bar.n)
            ended, last = done == n_rows, done

        yield show


def warn_unless_converged(state: _core.Estimator, whiten: bool, tolerance: float, stacklevel: int) -> None:
    snapshot = state.snapshot(whiten) if state.truncates else None
    if snapshot and (error := snapshot[0].component_errors.max()) > max(tolerance, _CLOSE_ENOUGH):
        imputes = snapshot[0].keywords["missing"] == "impute" and state.n_passes == 1
        remedy = "extra_components (imputed gaps allow no further pass)" if imputes else "max_passes"
        advice = (
            f"The components have not converged: after {state.n_passes} pass(es) the largest of "
            f"component_errors_ is {error:.2g}, so variances may be low. "
            f'Raise {remedy}, ask for fewer components, or set solver="exact".'
        )
        warnings.warn(advice, ConvergenceWarning, stacklevel=stacklevel + 1)
