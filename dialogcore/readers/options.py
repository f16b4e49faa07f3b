"""How to read a dialogue file whose field names or roles Turnpath doesn't know."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each is a flag of the commands that read dialogues, and a key of a corpus in params.yaml."""

    id_field: str | None = None
    text_field: str | None = None
    speaker_field: str | None = None
    order_field: str | None = None
    messages_field: str | None = None
    asking_roles: tuple[str, ...] = ()
    answering_roles: tuple[str, ...] = ()
    skip_bad_records: bool = False
    answer_field: str | None = None
    """For records that hold a question, in `text_field`, together with its answer."""

    def named_fields(self) -> list[str]:
        """Give the names of the fields that the user chose."""
        chosen = (self.id_field, self.text_field, self.speaker_field, self.order_field)
        return [name for name in (*chosen, self.messages_field, self.answer_field) if name]
