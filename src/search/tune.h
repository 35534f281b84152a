#pragma once
#include <cstdlib>
#define TUNE(name, otherwise)                                                       \
  ([] {                                                                             \
    static const double v =                                                         \
        std::getenv("T_" #name) ? std::atof(std::getenv("T_" #name)) : (otherwise); \
    return v;                                                                       \
  }())
