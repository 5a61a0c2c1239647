"""What can go wrong in the lab itself."""


class LabError(Exception):
    """The lab cannot do what was asked. The message says why, in plain words."""


class ApiError(LabError):
    """The API server refused a request."""

    def __init__(self, status, message, body=None):
        super().__init__(f"{status}: {message}")
        self.status = status
        self.message = message
        self.body = body or {}
