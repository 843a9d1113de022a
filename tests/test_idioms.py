"""Whole programs, written as PyTorch's users write them. Each must give the same numbers on both libraries."""

import copy
import math

import numpy as np

from tests.both import gradients_of, on_both

# First steps


@on_both
def test_fitting_a_sine_with_bare_tensors(torch, make):
    x = torch.linspace(-math.pi, math.pi, 50, device=make.device)
    a, b, c = (make.normal(requires_grad=True) for _ in range(3))
    for _ in range(10):
        loss = (a + b * x + c * x**3 - torch.sin(x)).pow(2).sum()
        loss.backward()
        with torch.no_grad():
            for weight in a, b, c:
                weight -= 1e-4 * weight.grad
                weight.grad = None
    return loss.item(), a, b, c, f"{loss:.1f}"


@on_both
def test_a_polynomial_as_a_sequential_model(torch, make):
    x = torch.linspace(-1, 1, 20).to(make.device)
    powers = x.unsqueeze(-1).pow(make.tensor([1, 2, 3]))
    model = make.module(torch.nn.Sequential(torch.nn.Linear(3, 1), torch.nn.Flatten(0, 1)))
    for _ in range(5):
        loss = torch.nn.MSELoss(reduction="sum")(model(powers), x.sin())
        model.zero_grad()
        loss.backward()
        for parameter in model.parameters():
            parameter.data.sub_(parameter.grad.data * 0.01)
    return model[0].bias.item(), model[0].weight[:, 0].item(), str(model)


@on_both
def test_training_and_scoring_an_image_classifier(torch, make):
    nn, F, data = torch.nn, torch.nn.functional, torch.utils.data

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv1, self.pool = nn.Conv2d(1, 3, 3), nn.MaxPool2d(2, 2)
            self.conv2, self.fc = nn.Conv2d(3, 4, 2), nn.Linear(16, 3)

        def forward(self, x):
            x = self.pool(F.relu(self.conv1(x)))
            x = F.max_pool2d(F.relu(self.conv2(x)), (2, 2))
            return F.log_softmax(self.fc(torch.flatten(x, 1)), dim=1)

    net = make.module(Net())
    loader = data.DataLoader(data.TensorDataset(make.normal(10, 1, 12, 12).cpu(), make.ids(3, 10).cpu()), batch_size=4)
    optimizer = torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=1, gamma=0.7)
    for _ in range(2):
        for images, labels in loader:
            optimizer.zero_grad()
            F.nll_loss(net(images.to(make.device)), labels.to(make.device)).backward()
            optimizer.step()
        scheduler.step()
    net.eval()
    correct = []
    with torch.no_grad():
        for images, labels in loader:
            scores, labels = net(images.to(make.device)), labels.to(make.device)
            _, predicted = torch.max(scores.data, 1)
            correct.append((predicted == labels).type(torch.float).sum().item())
            correct.append(scores.argmax(dim=1, keepdim=True).eq(labels.view_as(predicted[:, None])).sum().item())
    return correct, len(loader.dataset), dict(net.state_dict()), repr(net)


@on_both
def test_fine_tuning_a_residual_network_and_keeping_the_best(torch, make):
    nn = torch.nn

    class Residual(nn.Module):
        def __init__(self, channels):
            super().__init__()
            self.conv = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
            self.norm, self.relu = nn.BatchNorm2d(channels), nn.ReLU(inplace=True)

        def forward(self, x):
            out = self.norm(self.conv(x))
            out += x
            return self.relu(out)

    def initialise(module):
        if isinstance(module, nn.BatchNorm2d):
            nn.init.constant_(module.weight, 0.5)
            module.bias.data.zero_()

    model = nn.Sequential(Residual(2), Residual(2), nn.AvgPool2d(4), nn.Flatten(), nn.Linear(2, 5))
    for parameter in model[0].parameters():
        parameter.requires_grad = False
    model[-1] = nn.Linear(model[-1].in_features, 1)
    make.module(model).apply(initialise)
    optimizer = torch.optim.Adam(filter(lambda p: p.requires_grad, model.parameters()), lr=0.01)
    x, y, snapshots = make.normal(6, 2, 4, 4), make.ids(2, 6).float(), []
    for _ in range(3):
        optimizer.zero_grad()
        with torch.set_grad_enabled(True):
            nn.BCEWithLogitsLoss()(model(x).squeeze(1), y).backward()
        optimizer.step()
        snapshots.append(copy.deepcopy(model.state_dict()))
    model.load_state_dict(snapshots[1])
    return model.eval()(x).sigmoid().round(), model(x), sum(p.numel() for p in model.parameters())


@on_both
def test_an_adversarial_pair_with_a_moving_average(torch, make):
    nn = torch.nn
    generator = make.module(nn.Sequential(nn.Linear(2, 4), nn.LeakyReLU(0.2, inplace=True), nn.Linear(4, 2)))
    critic = make.module(nn.Sequential(nn.Linear(2, 4), nn.ELU(), nn.Linear(4, 1), nn.Sigmoid()))
    average, criterion = copy.deepcopy(generator).requires_grad_(False), nn.BCELoss()
    optimizers = [torch.optim.Adam(net.parameters(), lr=0.01, betas=(0.5, 0.999)) for net in (generator, critic)]
    for _ in range(3):
        label = torch.full((5,), 1.0, dtype=torch.float, device=make.device)
        critic.zero_grad()
        criterion(critic(make.normal(5, 2)).view(-1), label).backward()
        fake = generator(make.normal(5, 2))
        criterion(critic(fake.detach()).view(-1), label.fill_(0)).backward()
        optimizers[1].step()
        generator.zero_grad()
        criterion(critic(fake).view(-1), label.fill_(1)).backward()
        optimizers[0].step()
        for slow, fast in zip(average.parameters(), generator.parameters(), strict=True):
            slow.data.mul_(0.9).add_(fast.data, alpha=0.1)
    return dict(average.state_dict()), dict(critic.state_dict())


@on_both
def test_a_step_of_q_learning(torch, make):
    nn = torch.nn
    policy, target = (make.module(nn.Sequential(nn.Linear(3, 5), nn.ReLU(), nn.Linear(5, 2))) for _ in range(2))
    alive = torch.tensor((True, False, True, True), device=make.device, dtype=torch.bool)
    future = torch.zeros(4, device=make.device)
    with torch.no_grad():
        future[alive] = target(make.normal(3, 3)).max(1).values
    chosen = policy(make.normal(4, 3)).gather(1, make.ids(2, 4, 1))
    nn.SmoothL1Loss()(chosen, (0.9 * future + make.normal(4)).unsqueeze(1)).backward()
    nn.utils.clip_grad_value_(policy.parameters(), 0.1)
    blend = target.state_dict()
    for key, value in policy.state_dict().items():
        blend[key] = 0.1 * value + 0.9 * blend[key]
    target.load_state_dict(blend)
    return gradients_of(policy), dict(target.state_dict())


# Language models from scratch


@on_both
def test_bigrams_by_counting_and_by_descent(torch, make):
    ids = make.ids(4, 30)
    counts = torch.zeros((4, 4), dtype=torch.int32, device=make.device)
    for first, second in zip(ids.tolist(), ids[1:].tolist(), strict=False):
        counts[first, second] += 1
    table = (counts + 1).float()
    table /= table.sum(1, keepdims=True)
    W = make.normal(4, 4, requires_grad=True)
    for _ in range(3):
        odds = (torch.nn.functional.one_hot(ids[:-1], num_classes=4).float() @ W).exp()
        probabilities = odds / odds.sum(1, keepdims=True)
        loss = -probabilities[torch.arange(29), ids[1:]].log().mean() + 0.01 * (W**2).mean()
        W.grad = None
        loss.backward()
        W.data += -5 * W.grad
    return table, W, loss.item()


@on_both
def test_a_character_mlp_with_batch_norm_by_hand(torch, make):
    C, W1, W2 = make.normal(5, 2), make.normal(6, 8) * (5 / 3) / 6**0.5, make.normal(8, 5) * 0.1
    gain, running = torch.ones((1, 8), device=make.device), torch.zeros((1, 8), device=make.device)
    parameters, ratios = [C, W1, W2, gain], []
    for p in parameters:
        p.requires_grad = True
    X, Y = make.ids(5, 20, 3), make.ids(5, 20)
    for _ in range(3):
        batch = make.ids(20, 8).cpu()
        embedded = C[X[batch]]
        before = embedded.view(embedded.shape[0], -1) @ W1
        mean = before.mean(0, keepdim=True)
        hidden = torch.tanh(gain * (before - mean) / torch.sqrt(before.var(0, keepdim=True, unbiased=True) + 1e-5))
        with torch.no_grad():
            running = 0.9 * running + 0.1 * mean
        hidden.retain_grad()
        for p in parameters:
            p.grad = None
        torch.nn.functional.cross_entropy(hidden @ W2, Y[batch]).backward()
        for p in parameters:
            p.data += -0.1 * p.grad
        ratios.append((W1.grad.std() / W1.data.std()).log10())
    return parameters, running, ratios, hidden.grad, (hidden.abs() > 0.97).float().mean(), W1.nelement()


@on_both
def test_a_recurrent_network_from_scratch_with_clipping(torch, make):
    nn, F = torch.nn, torch.nn.functional

    class Scratch(nn.Module):
        def __init__(self):
            super().__init__()
            self.W_xh, self.W_hh = nn.Parameter(torch.randn(4, 5) * 0.01), nn.Parameter(torch.randn(5, 5) * 0.01)
            self.head = nn.Linear(5, 4)

        def forward(self, ids):
            state, outputs = torch.zeros((ids.shape[0], 5), device=ids.device), []
            for x in F.one_hot(ids.T, 4).type(torch.float32):
                state = torch.tanh(torch.matmul(x, self.W_xh) + torch.mm(state, self.W_hh))
                outputs.append(state)
            return self.head(torch.stack(outputs, 1))

    model, ids = make.module(Scratch()), make.ids(4, 3, 7)
    nn.CrossEntropyLoss(reduction="none")(model(ids[:, :-1]).permute(0, 2, 1), ids[:, 1:]).mean().backward()
    norm = torch.sqrt(sum(torch.sum(p.grad**2) for p in model.parameters()))
    if norm > 0.1:
        for p in model.parameters():
            p.grad[:] *= 0.1 / norm
    return norm, gradients_of(model)


@on_both
def test_a_tied_lstm_with_truncated_backpropagation(torch, make):
    nn, model = torch.nn, torch.nn.Module()
    model.encoder, model.rnn, model.decoder = nn.Embedding(6, 4), nn.LSTM(4, 4, 2), nn.Linear(4, 6)
    model.decoder.weight = model.encoder.weight
    weight = next(make.module(model).parameters())
    text = make.ids(6, 21).narrow(0, 0, 20).view(2, -1).t().contiguous()
    hidden = weight.new_zeros(2, 2, 4), weight.new_zeros(2, 2, 4)
    for start in range(0, 9, 3):
        model.zero_grad()
        output, hidden = model.rnn(model.encoder(text[start : start + 3]), tuple(h.detach() for h in hidden))
        loss = nn.NLLLoss()(model.decoder(output).view(-1, 6).log_softmax(1), text[start + 1 : start + 4].view(-1))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.25)
        for p in model.parameters():
            p.data.add_(p.grad, alpha=-0.5)
    return math.exp(loss.item()), hidden, dict(model.state_dict())


@on_both
def test_translation_with_additive_attention(torch, make):
    nn, F = torch.nn, torch.nn.functional
    parts = {"embed": nn.Embedding(7, 4, padding_idx=0), "encoder": nn.GRU(4, 2, batch_first=True, bidirectional=True)}
    parts |= {"score": nn.Linear(4, 1, bias=False), "decoder": nn.GRUCell(8, 4), "out": nn.Linear(4, 7)}
    model, source, target = make.module(nn.ModuleDict(parts)), make.ids(7, 2, 5), make.ids(7, 2, 3)
    memory, last = model.encoder(model.embed(source))
    hidden, token, loss = torch.cat((last[-2], last[-1]), dim=1), torch.empty_like(target[:, 0]).fill_(1), 0
    valid = torch.arange(5, dtype=torch.float32, device=make.device)[None, :] < make.tensor([5, 3])[:, None]
    attention = torch.zeros(3, 2, 5, device=make.device)
    for step in range(target.size(1)):
        scores = model.score(torch.tanh(memory + hidden.unsqueeze(1))).squeeze(-1)
        scores[~valid] = -1e6
        attention[step] = weights = F.softmax(scores, dim=-1)
        context = torch.bmm(weights.unsqueeze(1), memory).squeeze(1)
        hidden = model.decoder(torch.cat([model.embed(token), context], -1), hidden)
        logits = model.out(hidden)
        loss += F.cross_entropy(logits, target[:, step])
        token = logits.topk(1)[1].squeeze(-1).detach()
    loss.backward()
    return attention, gradients_of(model)


# Transformers


def small_gpt(torch, vocabulary=11, context=6, width=8, heads=2):
    nn, F = torch.nn, torch.nn.functional

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.ln_1, self.ln_2 = nn.LayerNorm(width), nn.RMSNorm(width)
            self.qkv, self.proj = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width)
            self.mlp = nn.Sequential(nn.Linear(width, 16), nn.GELU(), nn.Linear(16, width), nn.Dropout(0.0))
            self.register_buffer("bias", torch.tril(torch.ones(context, context)).view(1, 1, context, context))

        def forward(self, x):
            B, T, C = x.size()
            q, k, v = (t.view(B, T, heads, -1).transpose(1, 2) for t in self.qkv(self.ln_1(x)).split(width, dim=2))
            scores = (q @ k.transpose(-2, -1)) * (1.0 / math.sqrt(k.size(-1)))
            weights = F.softmax(scores.masked_fill(self.bias[:, :, :T, :T] == 0, float("-inf")), dim=-1)
            x = x + self.proj((weights @ v).transpose(1, 2).contiguous().view(B, T, C))
            return x + self.mlp(self.ln_2(x))

    class GPT(nn.Module):
        def __init__(self):
            super().__init__()
            blocks = nn.ModuleList([Block() for _ in range(2)])
            tables = {"wte": nn.Embedding(vocabulary, width), "wpe": nn.Embedding(context, width)}
            self.body, self.head = nn.ModuleDict(tables | {"h": blocks}), nn.Linear(width, vocabulary, bias=False)
            self.body.wte.weight = self.head.weight

        def forward(self, ids, targets=None):
            x = self.body.wte(ids) + self.body.wpe(torch.arange(0, ids.size(1), dtype=torch.long, device=ids.device))
            for block in self.body.h:
                x = block(x)
            if targets is None:
                return self.head(x[:, [-1], :])
            logits = self.head(x)
            return F.cross_entropy(logits.view(-1, logits.size(-1)), targets.view(-1), ignore_index=-1)

        @torch.no_grad()
        def generate(self, ids, count, top_k):
            for _ in range(count):
                logits = self(ids[:, -context:])[:, -1, :] / 0.8
                best, _ = torch.topk(logits, min(top_k, logits.size(-1)))
                logits[logits < best[:, [-1]]] = -float("Inf")
                ids = torch.cat((ids, torch.multinomial(F.softmax(logits, dim=-1), num_samples=1)), dim=1)
            return ids

    return GPT()


@on_both
def test_training_a_gpt_and_sampling_from_it(torch, make):
    model, text = make.module(small_gpt(torch)), make.ids(11, 50).cpu()
    groups = [
        {"params": [p for p in model.parameters() if p.dim() >= 2], "weight_decay": 0.1},
        {"params": [p for p in model.parameters() if p.dim() < 2], "weight_decay": 0.0},
    ]
    optimizer, losses = torch.optim.AdamW(groups, lr=1.0, betas=(0.9, 0.95)), torch.zeros(3)
    for step in range(3):
        for group in optimizer.param_groups:
            group["lr"] = 0.01 * (step + 1) / 3
        for _ in range(2):  # gradient accumulation
            starts = make.ids(40, 3).cpu()
            x, y = (torch.stack([text[i + shift : i + shift + 6] for i in starts]).to(make.device) for shift in (0, 1))
            y[:, 0] = -1
            loss = model(x, y) / 2
            loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad(set_to_none=True)
        losses[step] = loss.item()
    sample = model.eval().generate(torch.zeros((2, 1), dtype=torch.long, device=make.device), 8, top_k=1)
    model.body.wpe.weight = torch.nn.Parameter(model.body.wpe.weight[:4])
    return losses, sample[0].tolist(), dict(model.state_dict()), repr(model)


@on_both
def test_rotary_attention_with_a_cache_and_nucleus_filtering(torch, make):
    F = torch.nn.functional
    frequencies = 1.0 / (100 ** (torch.arange(0, 4, 2, device=make.device).float() / 4))
    angles = torch.outer(torch.arange(3, device=make.device), frequencies).repeat(1, 2)

    def rotate(x, position):
        first, second = x.chunk(2, dim=-1)
        return (x * angles[position].cos() + torch.cat((-second, first), dim=-1) * angles[position].sin()).type_as(x)

    keys, values = (torch.zeros(1, 1, 3, 4, device=make.device) for _ in range(2))
    with torch.inference_mode():
        for t in range(3):
            keys[:, :, t : t + 1], values[:, :, t : t + 1] = rotate(make.normal(1, 1, 1, 4), t), make.normal(1, 1, 1, 4)
            k, v = (torch.repeat_interleave(cache[:, :, : t + 1], 2, dim=1) for cache in (keys, values))
            mixed = F.scaled_dot_product_attention(rotate(make.normal(1, 2, 1, 4), t), k, v).reshape(1, 8)
        ranked, order = torch.sort(F.softmax(F.silu(mixed) * 3, dim=-1), dim=-1, descending=True)
        ranked[torch.cumsum(ranked, dim=-1) - ranked > 0.7] = 0.0
        ranked.div_(ranked.sum(dim=-1, keepdim=True))
    return torch.zeros_like(ranked).scatter_(1, order, ranked)


@on_both
def test_an_encoder_with_smoothed_labels_and_warm_up(torch, make):
    nn = torch.nn

    class Encoder(nn.Module):
        def __init__(self, width=4):
            super().__init__()
            table, position = torch.zeros(9, width), torch.arange(0, 9).unsqueeze(1)
            rate = torch.exp(torch.arange(0, width, 2) * -(math.log(10000.0) / width))
            table[:, 0::2], table[:, 1::2] = torch.sin(position * rate), torch.cos(position * rate)
            self.register_buffer("positions", table.unsqueeze(0))
            self.embed, self.out = nn.Embedding(6, width), nn.Linear(width, 6)
            layer = nn.MultiheadAttention(width, 2, bias=False, batch_first=True)
            self.layers = nn.ModuleList([copy.deepcopy(layer) for _ in range(2)])

        def forward(self, ids):
            x = self.embed(ids) * math.sqrt(4) + self.positions[:, : ids.size(1)].requires_grad_(False)
            later = torch.from_numpy(np.triu(np.ones((ids.size(1),) * 2), k=1).astype("uint8")).to(ids.device) != 0
            for layer in self.layers:
                x = x + layer(x, x, x, key_padding_mask=ids.eq(0), attn_mask=later)[0]
                x = (x - x.mean(-1, keepdim=True)) / (x.std(-1, keepdim=True) + 1e-6)
            return self.out(x).log_softmax(dim=-1)

    def smoothed(scores, target):
        wanted = scores.data.clone().fill_(0.1 / 4)
        wanted.scatter_(1, target.data.unsqueeze(1), 0.9)
        wanted[:, 0] = 0
        wanted.masked_fill_((target == 0).unsqueeze(1), 0.0)
        return nn.KLDivLoss(reduction="sum")(scores, wanted)

    model, ids = make.module(Encoder()), make.tensor([[1, 4, 2, 5, 3], [1, 3, 2, 0, 0]])
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1, betas=(0.9, 0.98), eps=1e-9)
    warm_up = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) ** -0.5, (step + 1) / 8))
    for _ in range(3):
        loss = smoothed(model(ids[:, :-1]).contiguous().view(-1, 6), ids[:, 1:].contiguous().view(-1))
        (loss / (ids[:, 1:] != 0).data.sum()).backward()
        optimizer.step()
        optimizer.zero_grad()
        warm_up.step()
    return loss, dict(model.state_dict())
