"""The `bitesurv alerts` commands list, acknowledge and send alerts."""

import getpass
from typing import Annotated

import typer

from bitesurv.cli.commands.sql import FormatOption, PrintFormat, sql
from bitesurv.cli.common import OverrideOption, StoreOption, stderr, stdout

alerts = typer.Typer(
    no_args_is_help=True,
    help="List, acknowledge and send alerts.\n\nExample: bitesurv alerts list --store store",
)


@alerts.command("list")
def list_alerts(
    store: StoreOption,
    everything: Annotated[bool, typer.Option("--all", help="Show alerts of any status.")] = False,
    form: FormatOption = PrintFormat.TABLE,
) -> None:
    """Show the open alerts, newest first.

    Example: bitesurv alerts list --store store
    """
    chosen = "true" if everything else "status = 'open'"
    columns = "alert_id, status, period_start, kind, message"
    sql(f"select {columns} from alerts where {chosen} order by period_start desc", store, form)


@alerts.command()
def acknowledge(
    alert_ids: Annotated[
        list[str], typer.Argument(metavar="ALERT_ID", help="As `alerts list` shows them.")
    ],
    store: StoreOption,
    by: Annotated[str | None, typer.Option(help="Your name, if not your login.")] = None,
    note: Annotated[str | None, typer.Option(help="What was done.")] = None,
) -> None:
    """Note that alerts have been seen, and rebuild the tables and the map page.

    Example: bitesurv alerts acknowledge b4d3d1e9fa76 --store store --note "traps set"
    """
    from bitesurv.night.publish import publish
    from bitesurv.store.opening import open_store
    from bitesurv.surveillance.alerts.ledger import acknowledge

    opened = open_store(store, notify=stderr.print)
    acknowledge(opened, alert_ids, by or getpass.getuser(), note)
    stdout.print(f"Acknowledged. Open alerts: {publish(opened).open_alerts:,}")


@alerts.command()
def send(
    store: StoreOption,
    test: Annotated[
        bool, typer.Option("--test", help="Send only a test message, to try the webhook and mail.")
    ] = False,
    config: OverrideOption = None,
) -> None:
    """Send the alerts that are waiting. A run does this by itself.

    Example: bitesurv alerts send --store store
    """
    from bitesurv.errors import InputError
    from bitesurv.night.alert import deliver_alerts, send_test_alert
    from bitesurv.store.opening import open_store
    from bitesurv.store.settings import settings_for_call

    opened = open_store(store, notify=stderr.print)
    settings = settings_for_call(opened, config, stderr.print)
    if not settings.alerts.channels:
        raise InputError(
            "The settings have neither alerts.webhook_url nor [alerts.mail]. "
            "Add one, and give them to the store with `bitesurv report --config FILE`."
        )
    if test:
        stdout.print(f"Sent a test by {' and '.join(send_test_alert(settings))}.")
    else:
        stdout.print(f"Sent: {deliver_alerts(opened, settings):,}")
