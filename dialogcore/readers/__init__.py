"""One reader for each input format. `dialogue_files` lists those of dialogues."""
