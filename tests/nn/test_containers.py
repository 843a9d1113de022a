from collections import OrderedDict

from tests.both import error_of, gradients_of, on_both


@on_both
def test_sequential(torch, make):
    nn = torch.nn
    shared = nn.Linear(2, 2)
    model = make.module(nn.Sequential(shared, nn.Tanh(), shared, nn.Sequential(), nn.Linear(2, 1)))
    x = make.normal(3, 2)
    model(x).sum().backward()
    named = nn.Sequential(OrderedDict(first=shared, squash=nn.Tanh(), last=nn.ReLU()))
    named[-1] = nn.Sigmoid()
    parts = model[1:3], model[::-2], named[1:], named + model[:2]
    return len(model), gradients_of(model), [repr(part) for part in parts], model[:-1](x), named(x), repr(named.squash)


@on_both
def test_a_slice_keeps_its_subclass(torch, make):
    class Residual(torch.nn.Sequential):
        def forward(self, x):
            return x + super().forward(x)

    return Residual(torch.nn.Tanh(), torch.nn.ReLU())[:1](make.normal(3))


@on_both
def test_lists_renumber_as_they_are_edited(torch, make):
    nn, states = torch.nn, []
    for layers in nn.Sequential(), nn.ModuleList():
        layers.extend([nn.Linear(1, n) for n in range(1, 12)])  # past ten, where "10" sorts before "2"
        layers.append(nn.ReLU())
        layers.insert(1, nn.Tanh())
        del layers[3]
        del layers[4:6]
        layers += type(layers)().append(nn.GELU())
        popped = layers.pop(0)
        states.append([repr(layers), list(layers.state_dict()), repr(popped), [repr(x) for x in reversed(layers)]])
    return states


@on_both
def test_module_list(torch, make):
    nn = torch.nn
    block = nn.Sequential(nn.Linear(1, 1), nn.ReLU())
    layers = nn.ModuleList([block] * 3 + [nn.Tanh(), None, nn.ReLU(), nn.ReLU()])
    shown = layers, layers[2:4], nn.ModuleList(), nn.ModuleList(nn.Tanh() for _ in "ab"), layers[:1] + layers[3:4]
    return [repr(each) for each in shown], len(list(layers.parameters())), layers[torch.tensor(1)] is block


@on_both
def test_module_dict(torch, make):
    nn = torch.nn
    layers = nn.ModuleDict({"z": nn.Linear(1, 1), "a": nn.ReLU()})
    layers.update([("m", nn.Tanh()), ("z", nn.Linear(1, 2))])
    layers.update(nn.ModuleDict({"b": nn.GELU(), "c": nn.SiLU()}))
    del layers["a"]
    seen = [repr(layers.pop("b")), repr(layers), list(layers), list(layers.keys()), "m" in layers, "a" in layers]
    seen += [layers.z is layers["z"], len(layers.values()), list(layers.state_dict())]
    layers.clear()
    return seen, len(layers)


@on_both
def test_containers_of_parameters(torch, make):
    nn, model = torch.nn, torch.nn.Module()
    model.list = nn.ParameterList([nn.Parameter(torch.zeros(2, 3)), torch.zeros(2)])
    model.dict = nn.ParameterDict({"z": nn.Parameter(torch.zeros(1)), "a": torch.zeros(2)})
    model.list.append(torch.zeros(1))
    model.dict["b"] = torch.zeros(3)
    make.module(model)
    (sum(x.sum() for x in model.list[1:]) * model.dict["z"] * model.dict.a).sum().backward()
    return gradients_of(model), dict(model.state_dict()), len(model.list), list(model.dict)


@on_both
def test_misuse_is_refused(torch, make):
    nn = torch.nn
    layers = nn.ModuleList([nn.ReLU()])
    steps = [
        lambda: nn.Sequential([nn.ReLU()]),
        lambda: nn.Sequential(nn.ReLU),
        lambda: nn.Sequential(nn.ReLU())[1],
        lambda: nn.ModuleList(nn.ReLU()),
        lambda: layers[-2],
        lambda: layers["0"],
        lambda: layers(1),
        lambda: layers.append(torch.relu),
        lambda: nn.ModuleDict()["a"],
        lambda: nn.ModuleDict({"keys": nn.ReLU()}),
        lambda: nn.ModuleDict({1: nn.ReLU()}),
    ]
    return [error_of(step) for step in steps]
