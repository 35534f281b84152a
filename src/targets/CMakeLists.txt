sweepq_layer(targets USES spec attempt supervisor LIBRARIES deps::re2)
