sweepq_layer(attempt BATCHED USES base LIBRARIES deps::re2)
