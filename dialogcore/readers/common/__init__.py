"""What the dialogue readers share: from bytes to records, to messages, to turns."""
