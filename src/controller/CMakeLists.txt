sweepq_layer(controller USES store targets)
