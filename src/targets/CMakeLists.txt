sweepq_layer(targets BATCHED USES spec attempt supervisor LIBRARIES deps::re2)
