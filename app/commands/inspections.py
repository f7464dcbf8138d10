"""Commands on inspections and incidents."""

import click

commands = click.Group()
