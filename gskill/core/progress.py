"""How long work tells whoever is watching about itself."""


class Progress:
    """This one is silent; the command line overrides it."""

    def say(self, line: str) -> None:
        """Something worth a line of its own."""

    def advance(self, label: str, done: float, total: float, detail: str = "") -> None:
        """A long step has got this far. It is over when `done` reaches `total`.

        `detail` may have several lines.
        """
