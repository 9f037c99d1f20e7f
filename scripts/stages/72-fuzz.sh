# The parsers under libFuzzer, with a fixed seed; MOONLET_FUZZ_SECONDS runs each for that long
build asan fuzzers
fuzz_length=-runs=10000
if [[ -n ${MOONLET_FUZZ_SECONDS:-} ]]; then fuzz_length=-max_total_time=$MOONLET_FUZZ_SECONDS; fi
for seeds in tests/fuzz/seeds/*; do
  fuzzer=build/asan/tests/fuzz/${seeds##*/}_fuzzer
  rm -rf "$fuzzer-corpus"
  mkdir "$fuzzer-corpus"
  "$fuzzer" -seed=1 -entropic=0 "$fuzz_length" -max_len=1024 -timeout=20 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
    -artifact_prefix="$fuzzer-" "$fuzzer-corpus" "$seeds"
done
