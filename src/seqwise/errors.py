"""The errors that users are meant to read. Each gives the place, what was found and what to do."""


class InputError(ValueError):
    """A file, an example or a setting cannot be used."""


class TrainingError(RuntimeError):
    """Training could not finish. Any earlier model file is as it was."""
