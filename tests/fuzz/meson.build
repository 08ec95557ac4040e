foreach name, under_test : {'checkpoint': [streampca_dep, zlib], 'reader': [readers_dep]}
  executable(name + '_fuzzer', name + '_fuzzer.cpp', dependencies: under_test, link_args: '-fsanitize=fuzzer')
endforeach
