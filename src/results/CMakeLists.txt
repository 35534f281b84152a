sweepq_layer(results BATCHED USES controller LIBRARIES deps::re2)
