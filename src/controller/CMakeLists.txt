sweepq_layer(controller BATCHED USES sim store targets)
