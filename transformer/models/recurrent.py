"""Where attention began: recurrent translators, before and after they could look back at the source.

The first ones squeezed a sentence of any length into one vector, and wrote its translation from that alone (Cho et
al., 2014; Sutskever et al., 2014). They are the models below with the score "none". Attention gives the decoder a new
context for each token: an average of the encoder's states, weighted by how well each suits the decoder's own.
"""

import math
from dataclasses import dataclass

import minigrad
from minigrad import Tensor, nn
from transformer.errors import InputError, require_choice
from transformer.layers.scores import SCORES
from transformer.models.config import Config
from transformer.models.sequence_to_sequence import SequenceToSequence
from transformer.text import PAD

Hidden = Tensor | tuple[Tensor, Tensor]  # [layers, batch, width]; an LSTM has its cell state as well

_GAIN = 3  # The embeddings that make the logits are small. Without a gain, a tanh would have to saturate to be sure.


@dataclass
class State:
    """The encoded source, and how far the decoder has got."""

    summary: Tensor  # [batch, 1, width]: the whole source in one vector
    keys: Tensor  # [batch, 1, source length, width], for a single head
    values: Tensor
    keep_mask: Tensor  # [batch, 1, 1, source length]
    hidden: Hidden

    def select(self, rows: Tensor) -> "State":
        hidden = self.hidden
        hidden = hidden[:, rows] if isinstance(hidden, Tensor) else (hidden[0][:, rows], hidden[1][:, rows])
        return State(self.summary[rows], self.keys[rows], self.values[rows], self.keep_mask[rows], hidden)


class Recurrent(SequenceToSequence):
    """All that the two papers agree on. Each has its own `encode` and `decode`."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        require_choice("cell", config.cell, ("gru", "lstm"))
        self.bridge = nn.Linear(config.width, config.layers * config.width)
        self.score = None if config.score == "none" else SCORES[config.score](config.width)

    def encode(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """A state for each source position, [batch, source length, width], and one for them all, [batch, width]."""
        raise NotImplementedError

    def decode(self, y: Tensor, state: State) -> Tensor:
        """Read these embedded target tokens, and move the state on past them: [batch, target length, width]."""
        raise NotImplementedError

    def embed(self, ids: Tensor) -> Tensor:
        return self.dropout(self.embedding(ids) * math.sqrt(self.config.width))

    def context(self, query: Tensor, state: State) -> Tensor:
        """cᵢ = Σⱼ αᵢⱼ hⱼ, for each of the decoder's states in `query`: [batch, queries, width]."""
        if self.score is None:
            return state.summary.expand(query.shape)  # the bottleneck: the same vector, whatever is being written
        return self.score(query.unsqueeze(1), state.keys, state.values, state.keep_mask).squeeze(1)

    def start(self, source: Tensor) -> State:
        keep_mask = source != PAD
        memory, summary = self.encode(self.embed(source), keep_mask.sum(1))
        values = memory.unsqueeze(1)
        keys = values if self.score is None else self.score.prepare(values)
        first = self.bridge(summary).tanh().reshape(len(source), self.config.layers, -1).transpose(0, 1)  # s₀
        hidden = (first, minigrad.zeros_like(first)) if self.config.cell == "lstm" else first
        return State(summary.unsqueeze(1), keys, values, keep_mask[:, None, None, :], hidden)

    def features(self, source: Tensor, target: Tensor) -> Tensor:
        return self.decode(self.embed(target), self.start(source))

    def step(self, tokens: Tensor, state: State) -> Tensor:
        return self.logits(self.decode(self.embed(tokens[:, None]), state)[:, 0])


class Bahdanau(Recurrent):
    """Figure 1 of "Neural Machine Translation by Jointly Learning to Align and Translate" (Bahdanau et al., 2015).

    Look, then step:    cᵢ = attend(sᵢ₋₁)    sᵢ = f(sᵢ₋₁, yᵢ₋₁, cᵢ)    p(yᵢ) = g(yᵢ₋₁, sᵢ, cᵢ)
    """

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        width = config.width
        if width % 2:
            raise InputError(f"A width of {width} cannot be shared between two directions: give an even one.")
        self.rightward, self.leftward = _network(config, width, width // 2), _network(config, width, width // 2)
        self.decoder = _network(config, 2 * width, width)
        self.readout = nn.Linear(3 * width, 2 * width)  # g

    def encode(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The source is read in both directions, so that each word's annotation hⱼ knows both its sides."""
        rightward, _ = self.rightward(x)
        leftward, _ = self.leftward(_reverse(x, lengths))
        annotations = minigrad.cat([rightward, _reverse(leftward, lengths)], dim=-1)
        return annotations, minigrad.cat([_last(rightward, lengths), _last(leftward, lengths)], dim=-1)

    def decode(self, y: Tensor, state: State) -> Tensor:
        top_layer = (state.hidden if isinstance(state.hidden, Tensor) else state.hidden[0])[-1]
        s, steps = top_layer.unsqueeze(1), []  # [batch, 1, width]
        for token in y.split(1, dim=1):  # Each look needs the step before it, so there is no way round this loop.
            inputs = minigrad.cat([token, self.context(s, state)], dim=-1)
            s, state.hidden = self.decoder(inputs, state.hidden)
            steps.append(minigrad.cat([s, inputs], dim=-1))
        halves = self.readout(minigrad.cat(steps, dim=1)).chunk(2, dim=-1)
        return self.dropout(minigrad.maximum(*halves))  # maxout: the larger of each pair

    @staticmethod
    def count_parameters(config: Config) -> int:
        width = config.width
        networks = 2 * _count_network(config, width, width // 2) + _count_network(config, 2 * width, width)
        return _count_shared(config) + networks + (3 * width + 1) * 2 * width


class Luong(Recurrent):
    """Figure 2 of "Effective Approaches to Attention-based Neural Machine Translation" (Luong et al., 2015).

    Step, then look:    hₜ = f(hₜ₋₁, yₜ₋₁)    cₜ = attend(hₜ)    p(yₜ) = g(cₜ, hₜ)
    """

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        width = config.width
        self.encoder, self.decoder = _network(config, width, width), _network(config, width, width)
        self.readout = nn.Linear(2 * width, width)  # g

    def encode(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The source is read once, backwards, so that its first words are the freshest when the decoder begins."""
        states, _ = self.encoder(_reverse(x, lengths))
        return _reverse(states, lengths), _last(states, lengths)

    def decode(self, y: Tensor, state: State) -> Tensor:
        h, state.hidden = self.decoder(y, state.hidden)  # No step waits for a look, so all the looks are one product.
        attentional = self.readout(minigrad.cat([self.context(h, state), h], dim=-1)).tanh()
        return self.dropout(_GAIN * attentional)

    @staticmethod
    def count_parameters(config: Config) -> int:
        width = config.width
        return _count_shared(config) + 2 * _count_network(config, width, width) + (2 * width + 1) * width


def _network(config: Config, inputs: int, width: int) -> nn.Module:
    network = nn.LSTM if config.cell == "lstm" else nn.GRU
    return network(inputs, width, config.layers, batch_first=True, dropout=config.dropout)


def _reverse(x: Tensor, lengths: Tensor) -> Tensor:
    """Each sentence back to front. Its padding stays at the end, where a network meets it too late to matter."""
    rows, columns = (minigrad.arange(size, device=x.device) for size in x.shape[:2])
    mirrored = lengths[:, None] - 1 - columns  # [batch, length]
    return x[rows[:, None], mirrored.where(mirrored >= 0, columns)]


def _last(states: Tensor, lengths: Tensor) -> Tensor:
    """The state after each sentence's last token, before any padding: [batch, width]."""
    return states[minigrad.arange(len(states), device=states.device), lengths - 1]


def _count_shared(config: Config) -> int:
    score = 0 if config.score == "none" else SCORES[config.score].count_parameters(config.width)
    return (config.vocabulary_size + config.layers * (config.width + 1)) * config.width + score


def _count_network(config: Config, inputs: int, width: int) -> int:
    gates = 4 if config.cell == "lstm" else 3
    return gates * width * (inputs + width + 2 + (config.layers - 1) * (2 * width + 2))
