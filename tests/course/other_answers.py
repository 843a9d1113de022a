"""A second set of right answers, written unlike the engine's: other subgradients, orders, draws and formulas.

They fit version 1 of the course. Students' files must go on fitting, so no signature here may change.
"""

import collections
import math

import numpy as np

import minigrad
from minigrad.nn import functional as F
from transformer.decoding import Hypothesis
from transformer.text import END, PAD, START


def central_difference(f, x, d, h):
    ahead, behind = f(x + h * d), f(x - h * d)
    return 0.5 * (ahead - behind) / h


def numerical_jacobian(f, x, h):
    columns = [central_difference(f, x, axis, h) for axis in np.eye(len(x))]
    return np.array(columns).T


def mul_backward_x(grad, y):
    return y * grad


def exp_backward(grad, out):
    return minigrad.mul(out, grad)


def log_backward(grad, x):
    return x**-1 * grad


def pow_backward(grad, x, n):
    if n == 0:
        return minigrad.zeros_like(x)
    return n * grad * x.pow(n - 1)


def div_backward_y(grad, x, y):
    return -x * grad / y**2


def topological_order(roots, oldest):
    users, stack = collections.Counter(), list(set(roots))
    seen = set(stack)
    while stack:
        for edge in filter(None, stack.pop().edges):
            users[edge.node] += 1
            if edge.node not in seen:
                seen.add(edge.node)
                stack.append(edge.node)
    order = [node for node in dict.fromkeys(roots) if not users[node]]
    for node in order:
        for edge in filter(None, node.edges):
            users[edge.node] -= 1
            if users[edge.node] == 0:
                order.append(edge.node)
    return order


def add_to_grad(tensor, grad):
    tensor.grad = grad.clone() if tensor.grad is None else tensor.grad + grad


def unbroadcast(x, shape):
    while x.ndim > len(shape):
        x = x.sum(0)
    for axis, size in enumerate(shape):
        if size == 1:
            x = x.sum(axis, keepdim=True)
    return x


def restore_axes(y, axes, keepdim, input_shape):
    for axis in () if keepdim else axes:
        y = y.unsqueeze(axis)
    return y


def sum_backward(grad, axes, keepdim, input_shape):
    return restore_axes(grad, axes, keepdim, input_shape) * minigrad.ones(input_shape)


def mean_backward(grad, axes, keepdim, input_shape, n):
    return sum_backward(grad, axes, keepdim, input_shape) / n


def matmul_backward_x(grad, w):
    return (w @ grad.mT).mT


def matmul_backward_w(grad, x):
    return x.transpose(-1, -2) @ grad


def linear(x, weight, bias):
    product = x @ weight.T
    return product if bias is None else product + bias


def linear_backward_weight(grad, x):
    batch = list(range(x.ndim - 1))
    return np.tensordot(grad, x, (batch, batch))


def linear_backward_bias(grad):
    return grad.sum(tuple(range(grad.ndim - 1)))


def tanh_backward(grad, out):
    return grad * (1 - out) * (1 + out)


def sigmoid_backward(grad, out):
    return grad * (out - out**2)


def relu_backward(grad, out):
    return grad * (out > 0)


def abs_backward(grad, x):
    return minigrad.where(x >= 0, grad, -grad)


def maximum_backward_x(grad, x, y):
    return grad * (x >= y)


def softmax(x):
    odds = (x - x.amax(-1, keepdim=True)).exp()
    return odds * odds.sum(-1, keepdim=True) ** -1


def softmax_backward(grad, out):
    direct = grad * out
    return direct - out * direct.sum(-1, keepdims=True)


def log_softmax(x):
    return x - x.logsumexp(-1, keepdim=True)


def cross_entropy(logits, target, smoothing):
    classes = logits.shape[1]
    truth = F.one_hot(target, classes) * (1 - smoothing) + smoothing / classes
    return -(truth * log_softmax(logits)).sum(1)


def sgd_step(weight, grad, velocity, lr, momentum, dampening, weight_decay, nesterov):
    step = total = grad + weight_decay * weight
    if momentum:
        velocity = total if velocity is None else momentum * velocity + (1 - dampening) * total
        step = total + momentum * velocity if nesterov else velocity
    weight[...] = weight - lr * step
    return velocity


def clip_grad_norm(parameters, max_norm, norm_type, error_if_nonfinite):
    parameters = [each for each in parameters if each.grad is not None]
    norm = sum((each.grad.abs() ** norm_type).sum() for each in parameters) ** (1 / norm_type)
    if norm > max_norm:
        for each in parameters:
            each.grad = each.grad * max_norm / norm
    return norm


def embedding(weight, ids, padding):
    rows = weight[ids]
    if padding is not None:
        rows = minigrad.where((ids == padding)[..., None], rows.detach(), rows)
    return rows


def embedding_backward(grad, ids, input_shape, padding):
    table = np.zeros(input_shape)
    np.add.at(table, ids, grad)
    if padding is not None:
        table[padding] = 0
    return table


def layer_norm(x, weight, bias, eps):
    spread = (x.var(-1, unbiased=False, keepdim=True) + eps) ** 0.5
    return bias + weight * (x - x.mean(-1, keepdim=True)) / spread


def draw_mask(shape, p, like):
    survives = np.random.default_rng().random(shape[::-1]).T < 1 - p  # noqa: SIM300
    return minigrad.tensor(survives), 1.0 if p == 1 else 1 / (1 - p)


def dropout(x, mask, scale):
    return minigrad.where(mask, x * scale, 0)


def adam_means(m, v, g, beta1, beta2):
    m += (1 - beta1) * (g - m)
    v[...] = beta2 * v + (1 - beta2) * g**2


def adam_step(w, m, v, t, lr, beta1, beta2, eps):
    m_hat, v_hat = m / (1 - beta1**t), v / (1 - beta2**t)
    w -= lr * m_hat / (np.sqrt(v_hat) + eps)


def gru_step(from_input, from_hidden, state):
    n = state[0].shape[-1]
    reset, update = (from_input + from_hidden)[..., : 2 * n].sigmoid().chunk(2, -1)
    candidate = (from_input[..., 2 * n :] + reset * from_hidden[..., 2 * n :]).tanh()
    return (candidate + update * (state[0] - candidate),)


def lstm_step(from_input, from_hidden, state):
    i, f, g, o = (from_input + from_hidden).chunk(4, -1)
    cell = i.sigmoid() * g.tanh() + f.sigmoid() * state[1]
    return cell.tanh() * o.sigmoid(), cell


def causal_mask(queries, keys, like):
    later = minigrad.arange(keys) > minigrad.arange(queries)[:, None]
    return minigrad.zeros(queries, keys, dtype=like.dtype).masked_fill(later, -math.inf)


def attention(query, key, value, mask, keep, scale, causal, dropout_scale):
    scores = (scale * query) @ key.transpose(-1, -2) + mask
    if causal:
        scores = scores + causal_mask(*scores.shape[-2:], scores)
    seen = scores > -math.inf
    weights = scores.masked_fill(~seen, -1e9).softmax(-1) * seen
    if keep is not None:
        weights = weights * dropout_scale * keep
    return weights @ value


def split_heads(x, heads):
    return minigrad.stack(x.chunk(heads, -1), 1)


def merge_heads(x):
    return minigrad.cat(x.unbind(1), -1)


def multi_head_attention(x, key, value, keep_mask, causal, heads, query, score, output):
    found = score(split_heads(query(x), heads), key, value, keep_mask, causal)
    return output(found.permute(0, 2, 1, 3).flatten(2))


def sinusoids(first, length, width):
    angles = np.outer(first + np.arange(length), 10000.0 ** (-np.arange(0, width, 2) / width))
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(length, -1)[:, :width]


def feed_forward(x, expand, activation, contract):
    for layer in expand, activation, contract:
        x = layer(x)
    return x


def residual(x, sublayer, norm, dropout, norm_first, **context):
    total = dropout(sublayer(norm(x) if norm_first else x, **context)) + x
    return total if norm_first else norm(total)


def encoder_block(x, keep_mask, cache, self_attention, feed_forward):
    return feed_forward(self_attention(x, cache=cache, keep_mask=keep_mask))


def decoder_block(x, memory, keep_mask, cache, self_attention, cross_attention, feed_forward):
    x = self_attention(x, keep_mask=None, cache=cache)
    return feed_forward(cross_attention(x, cache=cache, memory=memory, keep_mask=keep_mask))


def score(log_probability, tokens):
    return log_probability / len(tokens[1:])


def grow(growing, logits, beam):
    found = {}
    for row, (parent, chances) in enumerate(zip(growing, F.log_softmax(logits, -1).tolist(), strict=True)):
        allowed = [token for token in range(len(chances)) if token not in (PAD, START)]
        for token in sorted(allowed, key=lambda token: -chances[token])[:beam]:
            child = Hypothesis(parent.log_probability + chances[token], (*parent.tokens, token), parent.sentence, row)
            found.setdefault(parent.sentence, []).append(child)
    return found


def beam_search(model, source, limits, beam):
    translations = []
    for sentence, limit in enumerate(limits):  # one at a time
        state = model.start(source[sentence : sentence + 1])
        growing, finished = [Hypothesis(0.0, (START,), 0, 0)], []
        while growing:
            state = state.select(minigrad.tensor([each.row for each in growing]))
            logits = model.step(minigrad.tensor([each.tokens[-1] for each in growing]), state)
            best = sorted(grow(growing, logits, beam)[0], key=lambda each: -each.log_probability)
            best = best[: beam - len(finished)]
            finished += [each for each in best if each.tokens[-1] == END or len(each.tokens) - 1 == limit]
            growing = [each for each in best if each not in finished]
        winner = max(finished, key=lambda each: score(each.log_probability, each.tokens))
        translations.append([token for token in winner.tokens if token not in (START, END)])
    return translations
