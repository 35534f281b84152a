sweepq_layer(spec USES base LIBRARIES deps::yaml deps::re2)
