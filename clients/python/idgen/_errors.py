class Error(Exception):
    """sqlstate is the one that the extension gives to the same error."""

    def __init__(self, sqlstate: str, message: str) -> None:
        super().__init__(sqlstate, message)
        self.sqlstate = sqlstate

    def __str__(self) -> str:
        return f"{self.args[1]} ({self.sqlstate})"

    @property
    def retryable(self) -> bool:
        """Whether the same call may succeed later."""
        return self.sqlstate.startswith("SF")
