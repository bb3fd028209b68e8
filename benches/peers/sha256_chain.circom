pragma circom 2.1.0;

include "circomlib/circuits/bitify.circom";
include "circomlib/circuits/sha256/sha256.circom";

// Hashes a number, then the hash, and so on: about 31,000 constraints a link.
template Chain(links) {
    signal input seed;
    signal output digest[256];

    signal state[links + 1][256];
    state[0] <== Num2Bits(256)(seed);
    for (var i = 0; i < links; i++) {
        state[i + 1] <== Sha256(256)(state[i]);
    }
    digest <== state[links];
}

component main = Chain(32);
