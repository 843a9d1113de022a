import copy

from tests.both import error_of, gradients_of, on_both, plain


@on_both
def test_forward_hooks_replace_values_in_order_until_removed(torch, make):
    layer, x = make.module(torch.nn.Linear(2, 2)), make.normal(3, 2)
    handles = [
        layer.register_forward_pre_hook(lambda module, args: args[0] * 2),
        layer.register_forward_pre_hook(lambda module, args: (args[0] + 1,)),
        layer.register_forward_hook(lambda module, args, output: output * args[0]),
        layer.register_forward_hook(lambda module, args, output: None),
    ]
    outputs = [layer(x), layer.forward(x), copy.deepcopy(layer)(x)]
    for handle in handles + handles:
        handle.remove()
        outputs.append(layer(x))
    return outputs


@on_both
def test_a_hook_may_remove_itself_or_last_for_a_block(torch, make):
    layer, calls = torch.nn.Tanh(), []
    handle = layer.register_forward_hook(lambda *_: calls.append("once") or handle.remove())
    with layer.register_forward_pre_hook(lambda *_: calls.append("block")):
        layer(make.normal(1))
    layer(make.normal(1))
    return calls


@on_both
def test_backward_hooks_see_only_their_own_calls_share(torch, make):
    layer, seen = make.module(torch.nn.Linear(2, 2)), []
    layer.register_full_backward_hook(lambda module, into, out: seen.append(plain([into, out])))
    x = make.normal(3, 2, requires_grad=True)
    loss = (layer(layer(x) * x) + x).square().sum() + layer(x.detach()).sum()
    loss.backward(retain_graph=True)
    loss.backward()
    with torch.no_grad():
        layer(x)
    return seen, x.grad, gradients_of(layer)


@on_both
def test_a_backward_hook_changes_the_inputs_gradient_but_not_the_weights(torch, make):
    layer, x = make.module(torch.nn.Linear(2, 2)), make.normal(3, 2, requires_grad=True)
    layer.register_full_backward_hook(lambda module, into, out: (into[0].clamp(min=0),))
    layer(x).square().sum().backward()
    result = plain([x.grad, gradients_of(layer)])
    layer.register_full_backward_hook(lambda module, into, out: into + into)
    return result, error_of(layer(x).sum().backward)


@on_both
def test_backward_hooks_get_none_or_zeros_for_what_has_no_gradient(torch, make):
    class Several(torch.nn.Module):
        def forward(self, x, factor, fixed, unused):
            return x * factor, "text", x * fixed

    layer, seen = Several(), []
    layer.register_full_backward_hook(lambda module, into, out: seen.append(plain([into, out])))
    layer(make.leaf([1.0]), 3, make.tensor([2.0]), make.leaf([4.0]))[0].sum().backward()
    return seen


@on_both
def test_second_derivatives_pass_through_a_backward_hook(torch, make):
    layer, x = torch.nn.Tanh(), make.normal(3, requires_grad=True)
    layer.register_full_backward_hook(lambda *_: None)
    (slope,) = torch.autograd.grad(layer(x).square().sum(), x, create_graph=True)
    return torch.autograd.grad(slope.sum(), x)
