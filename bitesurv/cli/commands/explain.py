"""The `bitesurv explain` command draws which parts of a photo led a model to its answer."""

from pathlib import Path
from typing import Annotated

import typer

from bitesurv.cli.commands.models import require_tensorflow
from bitesurv.cli.common import ConfigOption, stderr, stdout


def explain(
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO", help="The photos.")],
    model: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="A model folder or bundled name, if not the night's."),
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="The label to explain, if not the best guess.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the figures.")] = Path(
        "explained"
    ),
    samples: Annotated[
        int,
        typer.Option(
            min=64, max=20_000, help="Samples for LIME and KernelSHAP. More give finer maps."
        ),
    ] = 320,
    full_ensemble: Annotated[
        bool,
        typer.Option(
            "--full-ensemble", help="Explain a cascade's last stage, even if its first is sure."
        ),
    ] = False,
    plain_gradient: Annotated[
        bool, typer.Option("--plain-gradient", help="Saliency without integration. It is noisier.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Draw which parts of a photo led the model to its answer. It needs TensorFlow.

    Each photo gets one figure with four maps: Grad-CAM, saliency, LIME and KernelSHAP. Without
    --model, the classifier and the close-up are chosen as in a night.

    Example: bitesurv explain mosquito.jpg --label culex
    """
    from bitesurv.explain.job import ExplainJob
    from bitesurv.models.model_set import load_classifier
    from bitesurv.settings import load_settings

    require_tensorflow()
    chosen = load_classifier(model) if model else None
    job = ExplainJob(load_settings(config), samples, chosen, label, full_ensemble, plain_gradient)
    with stderr.status("Explaining. A photo takes from seconds to minutes."):
        for title, path in job.run(photos, out):
            stdout.print(f"{title}\n  {path}")
