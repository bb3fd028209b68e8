pragma circom 2.1.0;

// Its witness takes each operation that the host does for a module, on short numbers and on long ones.
template Mixed() {
    signal input x;
    signal input y;
    signal output product;
    signal hints[10];
    signal squares[10];

    product <== x * y;
    var values[10] = [x / y, 1 / product, x ** y, 2 ** (y % 300), x ** 0, x \ y, x % y, product \ 7, product % (x \ 3 + 1), x >> 3];
    for (var i = 0; i < 10; i++) {
        hints[i] <-- values[i];
        squares[i] <== hints[i] * (hints[i] + 3 * i * x - 12345678901234567890123456789012345678901234567890 * y);
    }
    log("product", product);
}

component main {public [y]} = Mixed();
