# ./run playground: builds build/playground.html, and prints its address.

need "${wasm_packages[@]}"
build wasm playground
cp "$root/build/wasm/playground.html" "$root/build/playground.html"
say "Open this in a browser; it needs no server:"
echo "file://$root/build/playground.html"
