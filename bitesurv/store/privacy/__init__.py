"""Protects the people who report: it makes their pseudonyms, forgets them on request, and erases
the records that they take down on their platform."""
