sweepq_layer(attempt USES base LIBRARIES deps::re2)
