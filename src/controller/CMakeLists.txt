sweepq_layer(controller BATCHED USES store targets)
