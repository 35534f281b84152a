sweepq_layer(supervisor BATCHED USES attempt LIBRARIES deps::re2)
