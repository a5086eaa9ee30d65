class BuildError(Exception):
    """A mistake in the project or its settings, or a build that failed."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message + (f"\nhint: {hint}" if hint else ""))
