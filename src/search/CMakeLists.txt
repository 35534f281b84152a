sweepq_layer(search USES spec LIBRARIES Boost::headers Eigen3::Eigen)
