"""One try at sending an alert, by webhook or by mail."""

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

from bitesurv.retrying import may_pass, retry_after_s
from bitesurv.settings.alerts import AlertSettings, MailSettings

Notice = Mapping[str, Any]
"""What is sent: JSON values only."""

ADAPTIVE_CARD = "application/vnd.microsoft.card.adaptive"
FOOTER = "Scores measure exposure to vectors. They are no forecast of cases."


class UndeliveredError(Exception):
    def __init__(self, why: str, *, passing: bool, wait_s: float = 0) -> None:
        super().__init__(why)
        self.passing = passing
        """Whether another try may help."""
        self.wait_s = wait_s
        """How long the server asked to be left alone."""


class RefusedRecipientsError(UndeliveredError):
    """The mail server works, and refuses some addresses."""

    def __init__(self, refused: Mapping[str, tuple[int, bytes]], reached: Sequence[str]) -> None:
        why = "; ".join(
            f"{address} was refused: {code} {' '.join(reply.decode(errors='replace').split())}"
            for address, (code, reply) in refused.items()
        )
        super().__init__(why, passing=any(code < 500 for code, _ in refused.values()))
        self.reached = reached


@dataclass(frozen=True)
class Channel:
    name: str
    send: Callable[[Notice, Sequence[str]], None]
    """To these of its recipients."""
    recipients: Sequence[str] = ()


def channels(settings: AlertSettings) -> Iterator[Channel]:
    if "webhook" in settings.channels:
        yield Channel("webhook", lambda notice, _: _post(settings, notice))
    if mail := settings.mail:
        # What can't be read as an address is offered as it is, so that the refusal names it.
        named = {
            address or entry: None
            for entry in mail.recipients
            for _, address in getaddresses([entry])
        }
        yield Channel("mail", partial(_mail, mail, settings.timeout_s), list(named))


def missing_secrets(settings: AlertSettings) -> list[str]:
    """Says which of the secrets that sending needs are not at hand."""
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
        passing=False,
    )


def _post(settings: AlertSettings, notice: Notice) -> None:
    import requests

    url = _webhook_url(settings)
    headers = {"Idempotency-Key": notice["delivery_id"]}
    if settings.webhook_token_env:
        headers["Authorization"] = f"Bearer {_secret(settings.webhook_token_env)}"
    try:
        with requests.post(
            url,
            json=_teams_message(notice) if settings.webhook_format == "teams" else notice,
            headers=headers,
            timeout=settings.timeout_s,
            allow_redirects=False,  # a redirected POST arrives without its body
            stream=True,
        ) as response:
            status, retry_after = response.status_code, response.headers.get("Retry-After", "")
    except requests.RequestException as error:  # its text would show the secret address
        raise UndeliveredError(type(error).__name__, passing=True) from None
    if status >= 300:
        wait_s = retry_after_s(retry_after, datetime.now(UTC))
        why = f"HTTP {status}" + (f", retry after {wait_s:,.0f} s" if wait_s else "")
        raise UndeliveredError(why, passing=may_pass(status), wait_s=wait_s)


def _teams_message(notice: Notice) -> Notice:
    """A `TextRun` reads no Markdown. It does read `{{DATE(...)}}`, so no run holds two braces."""
    body = [
        {
            "type": "RichTextBlock",
            "inlines": [
                {"type": "TextRun", "text": run, "isSubtle": number > 0}
                for run in re.split(r"(?<=\{)(?=\{)", line)
            ],
        }
        for number, line in enumerate(_lines(notice))
    ]
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": body,
    }
    attachment = {"contentType": ADAPTIVE_CARD, "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def _lines(notice: Notice) -> list[str]:
    period = f"Period starting: {notice['period_start'] or 'unknown'}"
    return [notice["text"], period, f"Alert: {notice['alert_id']}", FOOTER]


def _mail(settings: MailSettings, timeout_s: float, notice: Notice, to: Sequence[str]) -> None:
    if not to:  # the addresses that were still to be reached have left the settings
        return
    message = EmailMessage()
    message["From"] = settings.sender
    message["To"] = ", ".join(settings.recipients)
    message["Subject"] = " ".join(f"[bitesurv] {notice['text']}".split())[:200]
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = f"<{notice['delivery_id']}@bitesurv.invalid>"
    message.set_content("{}\n\n{}\n{}\n\n{}\n".format(*_lines(notice)))
    checked = ssl.create_default_context()
    connect = (
        partial(smtplib.SMTP_SSL, context=checked) if settings.security == "tls" else smtplib.SMTP
    )
    try:
        with closing(
            connect(settings.host, settings.port, settings.ehlo_name, timeout=timeout_s)
        ) as server:
            if settings.security == "starttls":
                server.starttls(context=checked)
            if settings.user:
                server.login(settings.user, _secret(settings.password_env))
            refused = server.send_message(message, to_addrs=to)
            with suppress(OSError):  # it has been taken, and must not be sent again
                server.quit()
    except smtplib.SMTPRecipientsRefused as error:
        raise RefusedRecipientsError(error.recipients, reached=[]) from error
    except OSError as error:
        final = isinstance(error, smtplib.SMTPResponseException) and error.smtp_code >= 500
        raise UndeliveredError(str(error) or type(error).__name__, passing=not final) from error
    if refused:
        raise RefusedRecipientsError(refused, [address for address in to if address not in refused])


def _secret(variable: str) -> str:
    if not os.environ.get(variable):
        raise UndeliveredError(f"the environment variable {variable} is not set", passing=False)
    return os.environ[variable]
