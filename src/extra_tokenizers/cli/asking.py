"""Asking a person at a terminal which edits to make."""

import sys

from rich.console import Console
from rich.text import Text

from extra_tokenizers.cli.correct import Result, Typo, describe, in_context
from extra_tokenizers.cli.documents import Document
from extra_tokenizers.cli.terminal import literal

_CONTEXT_CHARS = 30
_ANSWERS = {"y": "y", "yes": "y", "n": "n", "no": "n", "a": "a", "all": "a", "q": "q", "quit": "q"}
_PROMPT = "Correct it? [y]es, [n]o, [a]ll the rest, [q]uit: "
_PROMPT_IF_LEFT = "Correct it anyway? [y]es, [n]o, [a]ll the rest except those left, [q]uit: "


class Questions:
    """The questions of one run. The answers `a` and `q` hold for all later files too."""

    def __init__(self) -> None:
        self.was_interrupted = False
        self._final_answer: str | None = None
        # The questions must be seen, whichever of the two streams is redirected.
        use_stdout = sys.stdout.isatty() and not sys.stderr.isatty()
        self._screen = Console(stderr=not use_stdout, soft_wrap=True)

    @property
    def are_over(self) -> bool:
        return self._final_answer is not None

    def ask_about(self, result: Result) -> Result:
        """Return the result in which only the accepted edits are made."""
        typos = []
        for typo in result.typos:
            answer = self._final_answer or self._ask(result.document, typo)
            if answer in ("a", "q"):
                self._final_answer = answer
            if answer == "y":
                typos.append(Typo(typo.edit))
            elif answer == "a":  # A typo that has a reason to be left needs a `y` of its own.
                typos.append(typo)
            else:
                typos.append(typo.left("you did not accept it"))
        return Result(result.document, typos)

    def _ask(self, document: Document, typo: Typo) -> str:
        """Show a typo, and read lines until one is an answer. Ctrl-C and Ctrl-D count as `q`."""
        context = in_context(document, typo.edit, _CONTEXT_CHARS)
        prompt = _PROMPT_IF_LEFT if typo.left_because else _PROMPT
        try:
            self._screen.print(literal(describe(document, typo)))
            self._screen.print(Text.assemble("    ", context))
            while True:
                self._screen.print(literal(prompt), end="")
                line = sys.stdin.buffer.readline()
                if not line:
                    break
                answer = _ANSWERS.get(line.decode(errors="replace").strip().lower())
                if answer:
                    return answer
        except KeyboardInterrupt:
            self.was_interrupted = True
        self._screen.print()
        return "q"
