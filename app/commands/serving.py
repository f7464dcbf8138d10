"""`fupan serve`."""

import click

commands = click.Group()
