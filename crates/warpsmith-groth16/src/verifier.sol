// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity ^0.8.4;

/// Checks the Groth16 proofs of one circuit, on the curve $CURVE. Written by warpsmith; not audited.
contract Groth16Verifier {
    /// The precompiled contracts of $STANDARD. They refuse a point that is not in its group.
    address private constant ADD = address($ADD);
    address private constant MULTIPLY = address($MULTIPLY);
    address private constant PAIRING = address($PAIRING);

    uint256 private constant ORDER = $ORDER;

    bytes private constant ALPHA =$ALPHA;
    bytes private constant MINUS_BETA =$MINUS_BETA;
    bytes private constant MINUS_GAMMA =$MINUS_GAMMA;
    bytes private constant MINUS_DELTA =$MINUS_DELTA;

    /// A point for the constant 1, and one for each public value.
    bytes private constant POINTS =$POINTS;

    /// Whether e(a, b) = e(alpha, beta) * e(sum, gamma) * e(c, delta), where sum weighs the points by the values.
    function verifyProof(
        uint256[$WORDS] calldata a,
        uint256[$WORDS][2] calldata b,
        uint256[$WORDS] calldata c,
        uint256[$VALUES] calldata values
    ) public view returns (bool) {
        uint256[$WORDS][$VALUES + 1] memory points = abi.decode(POINTS, (uint256[$WORDS][$VALUES + 1]));
        bytes memory sum = abi.encode(points[0]);
        bytes memory result;
        bool holds;
        // Each value.
        for (uint256 i = 0; i < values.length; i++) {
            // A larger value would pass for its remainder.
            if (values[i] >= ORDER) return false;
            (holds, result) = MULTIPLY.staticcall(abi.encode(points[i + 1], values[i]));
            if (!holds) return false;
            (holds, sum) = ADD.staticcall(bytes.concat(sum, result));
            if (!holds) return false;
        }
        // All pairs.
        bytes memory pairs = bytes.concat(abi.encode(a, b), ALPHA, MINUS_BETA);
        pairs = bytes.concat(pairs, sum, MINUS_GAMMA);
        (holds, result) = PAIRING.staticcall(bytes.concat(pairs, abi.encode(c), MINUS_DELTA));
        // On a chain without that contract, the call succeeds and gives nothing.
        return holds && result.length == 32 && abi.decode(result, (uint256)) == 1;
    }
}
