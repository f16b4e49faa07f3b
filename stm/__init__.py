"""STM: picking the next utterance from candidates, with the models that its paper compares."""
