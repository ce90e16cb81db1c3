"""This module makes one try at sending an alert, by webhook or by mail.

`bitesurv.night.alert` decides what to send, and tries again after a failure.
"""

import os
import re
import smtplib
import ssl
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.message import EmailMessage
from email.utils import formatdate, getaddresses
from functools import partial
from typing import Any

from bitesurv.language.words import Words
from bitesurv.retrying import is_temporary_status, retry_after_s
from bitesurv.settings.alerts import AlertSettings, MailSettings

Notice = Mapping[str, Any]
"""This is the content that is sent for an alert. It holds only JSON values."""

ADAPTIVE_CARD = "application/vnd.microsoft.card.adaptive"


class UndeliveredError(Exception):
    """Raised when a try at sending an alert has failed."""

    def __init__(self, why: str, *, is_temporary: bool, wait_s: float = 0) -> None:
        super().__init__(why)
        self.is_temporary = is_temporary
        """This is true if another try may succeed."""
        self.wait_s = wait_s
        """This is how many seconds the server asked us to wait before the next try."""


class RefusedRecipientsError(UndeliveredError):
    """Raised when the mail server works, but refuses some addresses. `reached` has the others."""

    def __init__(self, refused: Mapping[str, tuple[int, bytes]], reached: Sequence[str]) -> None:
        why = "; ".join(
            f"{address} was refused: {code} {' '.join(reply.decode(errors='replace').split())}"
            for address, (code, reply) in refused.items()
        )
        super().__init__(why, is_temporary=any(code < 500 for code, _ in refused.values()))
        self.reached = reached


@dataclass(frozen=True)
class Channel:
    """A way of sending alerts: the webhook, or mail to a list of recipients."""

    name: str
    send: Callable[[Notice, Sequence[str]], None]
    """This sends a notice to the given recipients, which a webhook ignores."""
    recipients: Sequence[str] = ()


def channels(settings: AlertSettings, words: Words) -> Iterator[Channel]:
    """Yields each channel that the settings set up: the webhook, mail, or both."""
    if "webhook" in settings.channels:
        yield Channel("webhook", lambda notice, _: _post_to_webhook(settings, words, notice))
    if mail := settings.mail:
        # An entry that can't be read as an address is sent as it is, so that the server's refusal
        # names it.
        addresses = {
            address or entry: None
            for entry in mail.recipients
            for _, address in getaddresses([entry])
        }
        yield Channel("mail", partial(_send_mail, mail, settings.timeout_s, words), list(addresses))


def missing_secrets(settings: AlertSettings) -> list[str]:
    """Returns a message for each address, token or password that sending needs and can't find."""
    needed: list[Callable[[], str]] = []
    if "webhook" in settings.channels:
        needed.append(partial(_webhook_url, settings))
        if settings.webhook_token_env:
            needed.append(partial(_secret, settings.webhook_token_env))
    if settings.mail and settings.mail.user:
        needed.append(partial(_secret, settings.mail.password_env))
    missing = []
    for look_up in needed:
        try:
            look_up()
        except UndeliveredError as error:
            missing.append(str(error))
    return missing


def _webhook_url(settings: AlertSettings) -> str:
    """Returns the webhook's address from the settings or the environment.

    Raises `UndeliveredError` if neither has it.
    """
    variable = settings.webhook_url_env
    if url := settings.webhook_url or (variable and os.environ.get(variable)):
        return url
    where = (
        f"the environment variable {variable} is not set"
        if variable
        else f"{settings.webhook_url_file} can't be read or no longer has it"
    )
    raise UndeliveredError(
        f"the webhook's address is missing: {where}; give your settings with --config",
        is_temporary=False,
    )


def _post_to_webhook(settings: AlertSettings, words: Words, notice: Notice) -> None:
    """Posts a notice to the webhook once. Raises `UndeliveredError` if it is not accepted."""
    import requests

    url = _webhook_url(settings)
    headers = {"Idempotency-Key": notice["delivery_id"]}
    if settings.webhook_token_env:
        headers["Authorization"] = f"Bearer {_secret(settings.webhook_token_env)}"
    try:
        with requests.post(
            url,
            json=_teams_message(notice, words) if settings.webhook_format == "teams" else notice,
            headers=headers,
            timeout=settings.timeout_s,
            # A redirected POST would arrive without its body.
            allow_redirects=False,
            stream=True,
        ) as response:
            status, retry_after = response.status_code, response.headers.get("Retry-After", "")
    except requests.RequestException as error:
        # Only the error's type is passed on, since its text would show the secret address.
        raise UndeliveredError(type(error).__name__, is_temporary=True) from None
    if status >= 300:
        wait_s = retry_after_s(retry_after, datetime.now(UTC))
        why = f"HTTP {status}" + (f", retry after {wait_s:,.0f} s" if wait_s else "")
        if settings.webhook_format == "teams" and status in (400, 401, 403):
            why += '; a Teams trigger must allow "Anyone", and then takes no `webhook_token_env`'
        raise UndeliveredError(why, is_temporary=is_temporary_status(status), wait_s=wait_s)


def _teams_message(notice: Notice, words: Words) -> Notice:
    """Returns a notice as a Microsoft Teams message that holds an Adaptive Card of plain text.

    Teams reads no Markdown in a `TextRun`, but does expand `{{DATE(...)}}`. So the text is split
    into runs wherever two opening braces meet.
    """
    body = [
        {
            "type": "RichTextBlock",
            "inlines": [
                {"type": "TextRun", "text": run, "isSubtle": number > 0}
                for run in re.split(r"(?<=\{)(?=\{)", line)
            ],
        }
        for number, line in enumerate(_notice_lines(notice, words))
    ]
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": body,
    }
    attachment = {"contentType": ADAPTIVE_CARD, "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def _notice_lines(notice: Notice, words: Words) -> list[str]:
    """Returns the lines that a person reads: the alert's text, its period, its id and a footer."""
    _ = words.gettext
    return [
        notice["text"],
        _("Period starting: %(day)s", day=notice["period_start"] or _("not known")),
        _("Alert: %(id)s", id=notice["alert_id"]),
        _("Scores measure exposure to vectors. They are no forecast of cases."),
    ]


def _send_mail(
    settings: MailSettings, timeout_s: float, words: Words, notice: Notice, to: Sequence[str]
) -> None:
    """Mails a notice to the addresses in `to`. Raises `UndeliveredError` if any is not reached."""
    if not to:
        # The addresses that were still to be reached have been removed from the settings.
        return
    message = EmailMessage()
    message["From"] = settings.sender
    message["To"] = ", ".join(settings.recipients)
    message["Subject"] = " ".join(f"[bitesurv] {notice['text']}".split())[:200]
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = f"<{notice['delivery_id']}@bitesurv.invalid>"
    message.set_content("{}\n\n{}\n{}\n\n{}\n".format(*_notice_lines(notice, words)))
    tls_context = ssl.create_default_context()
    connect = (
        partial(smtplib.SMTP_SSL, context=tls_context)
        if settings.security == "tls"
        else smtplib.SMTP
    )
    try:
        with closing(
            connect(settings.host, settings.port, settings.ehlo_name, timeout=timeout_s)
        ) as server:
            if settings.security == "starttls":
                server.starttls(context=tls_context)
            if settings.user:
                server.login(settings.user, _secret(settings.password_env))
            refused = server.send_message(message, to_addrs=to)
            # The server has accepted the mail, so a failure to quit must not have it sent again.
            with suppress(OSError):
                server.quit()
    except smtplib.SMTPRecipientsRefused as error:
        raise RefusedRecipientsError(error.recipients, reached=[]) from error
    except OSError as error:
        is_permanent = isinstance(error, smtplib.SMTPResponseException) and error.smtp_code >= 500
        raise UndeliveredError(
            str(error) or type(error).__name__, is_temporary=not is_permanent
        ) from error
    if refused:
        raise RefusedRecipientsError(refused, [address for address in to if address not in refused])


def _secret(variable: str) -> str:
    """Returns an environment variable's value, or raises `UndeliveredError` if it has none."""
    if not os.environ.get(variable):
        raise UndeliveredError(
            f"the environment variable {variable} is not set", is_temporary=False
        )
    return os.environ[variable]
