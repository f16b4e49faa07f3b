"""A decoder for PDC and a ranker for STM, each about as small as one can be."""

import torch
from torch import nn

import turnpath
from dialogcore.text.vocabulary import END
from pdc.model.attention import mean_by_turn
from pdc.model.decoders.protocol import Decoder
from stm.model.encoders import WordEmbedding
from stm.model.inputs import Sequences, length_mask, repad
from stm.model.ranker import Ranker


@turnpath.register.decoder("bigram")
class BigramDecoder(Decoder):
    """Predicts each word from the word before it and the mean state of the question."""

    def __init__(self, config, vocabulary, extra_sources, saved):
        super().__init__(config, vocabulary, extra_sources, saved)
        self.after_word = nn.Embedding(len(vocabulary), len(vocabulary))
        self.from_question = nn.Linear(config.width, len(vocabulary))

    def predict(self, words, turns, context):
        question = mean_by_turn(context.question.states, context.question.first, turns)
        return self.after_word(words), self.from_question(question)

    def forward(self, batch, context, propagated):
        bigram, topic = self.predict(batch.answers.words, batch.answers.turns, context)
        return batch.answers.unpadded(bigram + topic).log_softmax(-1)

    def start_search(self, batch, context, propagated, hypotheses, words):
        _, topic = self.predict(batch.answers.words, batch.targets, context)
        return BigramSearch(self.after_word, topic)


class BigramSearch:
    end = END

    def __init__(self, after_word, topic):
        self.after_word, self.topic = after_word, topic

    def step(self, words):
        return (self.after_word(words) + self.topic).log_softmax(-1)

    def reorder(self, parents):
        """A hypothesis has no state but its latest word."""

    def select_rows(self, rows):
        self.topic = self.topic[rows]


@turnpath.register.ranker("bag_of_words")
class BagOfWords(Ranker):
    """The dot product of a candidate's and the latest message's summed word vectors."""

    def __init__(self, config, sizes):
        super().__init__(config, sizes)
        self.embedding = WordEmbedding(sizes.words, sizes.width)

    def encode_candidates(self, text):
        sums = repad(self.embedding(text), length_mask(text.lengths)).sum(1)
        return Sequences(torch.ones_like(text.lengths), [sums])

    def forward(self, pairs, candidates):
        latest = self.encode_candidates(pairs.messages).layers[0][pairs.contexts[:, 0]]
        return (latest[pairs.owners] * candidates.layers[0][pairs.offered]).sum(1)
