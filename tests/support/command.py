"""Running the `extra-tokenizers` command in this process."""

from typer.testing import CliRunner

from extra_tokenizers.cli.main import app


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def refusal(result):
    """The one line of an error, after any lines of progress."""
    assert result.exit_code == 1
    (line,) = [line for line in result.stderr.splitlines() if "Error" in line]
    assert result.stderr.endswith(line + "\n")
    return line
