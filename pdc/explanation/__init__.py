"""From tables and a model to the data of a page about dialogues, as in the paper's Figure 3."""
