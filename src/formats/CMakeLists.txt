sweepq_layer(formats USES spec LIBRARIES Boost::headers deps::re2)
