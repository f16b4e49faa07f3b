"""How to read a dialogue file whose field names or roles Turnpath doesn't know."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each is a flag of the commands that read dialogues, and a key of a corpus in params.yaml."""

    id_field: str | None = None
    """The field that holds a dialogue's id."""
    text_field: str | None = None
    """The field that holds a message's text."""
    speaker_field: str | None = None
    """The field that holds a message's speaker or role."""
    order_field: str | None = None
    """The field that holds a message's place in its dialogue."""
    messages_field: str | None = None
    """The field that holds a dialogue's list of messages."""
    answer_field: str | None = None
    """The field that holds the answer, in a record that also holds its question."""
    asking_roles: tuple[str, ...] = ()
    """The roles that ask, separated by commas."""
    answering_roles: tuple[str, ...] = ()
    """The roles that answer, separated by commas."""
    skip_bad_records: bool = False
    """Skip and count bad records."""

    def named_fields(self) -> list[str]:
        """Give the names of the fields that the user chose."""
        chosen = (self.id_field, self.text_field, self.speaker_field, self.order_field)
        return [name for name in (*chosen, self.messages_field, self.answer_field) if name]
