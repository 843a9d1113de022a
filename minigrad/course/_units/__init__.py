"""The built-in course. A unit's name is that of its files, and its exercises are in the order to do them in."""

from minigrad.course._units import calculus, decoding, layers, tensors, training

FINALE = "finale"

UNITS = {
    "01_finite_differences": calculus.FINITE_DIFFERENCES,
    "02_chain_rule": calculus.CHAIN_RULE,
    "03_graph": calculus.GRAPH,
    "04_broadcasting": tensors.BROADCASTING,
    "05_matmul": tensors.MATMUL,
    "06_activations": tensors.ACTIVATIONS,
    "07_softmax": tensors.SOFTMAX,
    "08_sgd": training.SGD,
    "09_embedding": training.EMBEDDING,
    "10_norm_and_dropout": training.NORM_AND_DROPOUT,
    "11_adam": training.ADAM,
    "12_gru": layers.GRU,
    "13_attention": layers.ATTENTION,
    "14_heads_and_positions": layers.HEADS_AND_POSITIONS,
    "15_transformer_block": layers.BLOCK,
    "16_decoding": decoding.DECODING,
}
