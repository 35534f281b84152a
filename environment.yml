# What the build needs, from conda-forge, for a machine where you are not root.
# ./dev installs these into build/conda, and adds what testing or linting needs when asked for it.
# g++ and fmt are Debian 12's versions, so that what passes there builds cleanly here.
name: sweepq
channels: [conda-forge, nodefaults]
dependencies:
  - gxx=12
  - binutils
  - cmake>=3.25
  - ninja
  - pkg-config
  - ccache
  - cli11
  - coin-or-clp
  - eigen=3.4
  - libboost-devel
  - fmt=9
  - nlohmann_json
  - nodejs
  - libsqlite
  - libutf8proc
  - libuv
  - rapidjson
  - re2
  - tomlplusplus
  - xxhash
  - yaml
  - zlib
