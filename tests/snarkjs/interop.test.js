// Checks the command against circom, snarkjs and an Ethereum virtual machine. WARPSMITH_BINARY names the command.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";

import { Common, Hardfork, Mainnet } from "@ethereumjs/common";
import { createEVM } from "@ethereumjs/evm";
import * as snarkjs from "snarkjs";
import solc from "solc";

const here = import.meta.dirname;
const binary = path.resolve(process.env.WARPSMITH_BINARY);
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "warpsmith-"));
process.chdir(folder);
after(async () => {
  await Promise.all([globalThis.curve_bn128?.terminate(), globalThis.curve_bls12381?.terminate()]);
  fs.rmSync(folder, { recursive: true });
});

const run = (program, line) =>
  execFileSync(program, line.split(" "), { encoding: "utf8", stdio: "pipe", env: { ...process.env, XDG_CACHE_HOME: folder } });
const ours = (line) => run(binary, line);
const json = (name) => JSON.parse(fs.readFileSync(name, "utf8"));
const assertSame = (first, second) => assert.ok(fs.readFileSync(first).equals(fs.readFileSync(second)), `${first} and ${second} differ`);

const CIRCUIT = fs.readFileSync(path.join(here, "circuit.circom"), "utf8");

function compile(prime, source = CIRCUIT) {
  fs.writeFileSync("c.circom", source);
  run(path.join(here, "node_modules/.bin/circom2"), `c.circom --r1cs --wasm --prime ${prime}`);
}

/** Deploys the exported contract, and gives a function that calls it with a list of words. */
async function deploy(key) {
  const sources = { "v.sol": { content: ours(`zkey export solidityverifier ${key} -`) } };
  const settings = { outputSelection: { "*": { "*": ["evm.bytecode.object", "evm.methodIdentifiers"] } } };
  const compiled = JSON.parse(solc.compile(JSON.stringify({ language: "Solidity", sources, settings })));
  assert.deepEqual(compiled.errors, undefined);
  const { bytecode, methodIdentifiers } = compiled.contracts["v.sol"].Groth16Verifier.evm;
  const evm = await createEVM({ common: new Common({ chain: Mainnet, hardfork: Hardfork.Osaka }) });
  const { createdAddress: to } = await evm.runCall({ data: Buffer.from(bytecode.object, "hex") });
  return async (words) => {
    const hex = Object.values(methodIdentifiers)[0] + words.map((word) => word.toString(16).padStart(64, "0")).join("");
    const { execResult } = await evm.runCall({ to, data: Buffer.from(hex, "hex") });
    assert.equal(execResult.exceptionError, undefined);
    return execResult.returnValue.at(-1) === 1;
  };
}

function proofWords(key, input) {
  fs.writeFileSync("input.json", JSON.stringify(input));
  ours(`groth16 fullprove input.json c_js/c.wasm ${key} proof.json public.json`);
  return JSON.parse(`[${ours("zkey export soliditycalldata public.json proof.json")}]`).flat(2).map(BigInt);
}

for (const prime of ["bn128", "bls12381", "bls12377", "goldilocks", "pallas", "vesta", "grumpkin", "secq256r1"]) {
  test(`witnesses are those of snarkjs for ${prime}`, async (context) => {
    context.mock.method(console, "log", () => {});
    compile(prime);
    for (const input of [{ x: 7, y: 3 }, { x: 0, y: 1 }, { x: "-5", y: `${3n ** 150n}` }, { x: `${5n ** 100n}`, y: "-1" }]) {
      fs.writeFileSync("input.json", JSON.stringify(input));
      ours("r1cs witness c_js/c.wasm input.json ours.wtns");
      await snarkjs.wtns.calculate(input, "c_js/c.wasm", "theirs.wtns");
      assertSame("ours.wtns", "theirs.wtns");
    }
  });
}

for (const name of ["bn128", "bls12381"]) {
  test(`each program takes the other's ceremony on ${name}, and the contract takes the proof`, async () => {
    const [{ powersOfTau, zKey, groth16 }, curve] = [snarkjs, await snarkjs.curves.getCurveFromName(name)];
    compile(name);
    ours(`powersoftau new ${name} 5 0.ptau`);
    await powersOfTau.newAccumulator(curve, 5, "theirs.ptau");
    assertSame("0.ptau", "theirs.ptau");
    ours("powersoftau contribute 0.ptau 1.ptau --name=ours");
    await powersOfTau.beacon("1.ptau", "2.ptau", "theirs", "0102", 10);
    await powersOfTau.contribute("2.ptau", "3.ptau", "theirs", "typed");
    ours("powersoftau beacon 3.ptau 4.ptau 0304 11");
    ours("powersoftau prepare phase2 4.ptau p.ptau");
    await powersOfTau.preparePhase2("4.ptau", "theirs.ptau");
    assertSame("p.ptau", "theirs.ptau");
    assert.ok(await powersOfTau.verify("p.ptau"));
    assert.equal(JSON.parse(ours("powersoftau verify p.ptau --json")).contributions.length, 4);

    ours("groth16 setup c.r1cs p.ptau 0.zkey");
    await zKey.newZKey("c.r1cs", "p.ptau", "theirs.zkey");
    assertSame("0.zkey", "theirs.zkey");
    ours("zkey contribute 0.zkey 1.zkey --name=ours");
    await zKey.contribute("1.zkey", "2.zkey", "theirs", "typed");
    await zKey.exportBellman("2.zkey", "challenge");
    await zKey.bellmanContribute(curve, "challenge", "response", "typed");
    await zKey.importBellman("2.zkey", "response", "3.zkey", "bellman");
    ours("zkey beacon 3.zkey c.zkey 0506 10 --name=last");
    await zKey.beacon("3.zkey", "theirs.zkey", "last", "0506", 10);
    assertSame("c.zkey", "theirs.zkey");
    assert.ok(await zKey.verifyFromR1cs("c.r1cs", "p.ptau", "c.zkey"));
    assert.equal(JSON.parse(ours("zkey verify c.r1cs p.ptau c.zkey --json")).contributions.length, 4);

    const key = await zKey.exportVerificationKey("c.zkey");
    assert.equal(ours("zkey export verificationkey c.zkey -"), JSON.stringify(key, null, 1));
    const [verifies, words] = [await deploy("c.zkey"), proofWords("c.zkey", { x: 7, y: 3 })];
    assert.ok(await groth16.verify(key, json("public.json"), json("proof.json")));
    if (name === "bn128") {
      const theirs = await groth16.exportSolidityCallData(json("proof.json"), json("public.json"));
      assert.equal(ours("zkey export soliditycalldata public.json proof.json"), `${theirs}\n`);
    }
    assert.ok(await verifies(words));
    const pointWords = (words.length - 2) / 4;
    const changed = [
      words.with(-1, 4n),
      words.with(-1, 3n + curve.r),
      words.with(1, words[1] + 1n),
      words.toSpliced(0, pointWords, ...words.slice(3 * pointWords, 4 * pointWords)),
      words.map((word, index) => (index < 4 * pointWords ? 0n : word)),
    ];
    for (const forged of changed) assert.ok(!(await verifies(forged)));

    compile(name, CIRCUIT.replace("signal output", "signal").replace("{public [y]}", ""));
    ours("groth16 setup c.r1cs p.ptau 0.zkey");
    ours("zkey contribute 0.zkey c.zkey");
    assert.ok(await (await deploy("c.zkey"))(proofWords("c.zkey", { x: 7, y: 3 })), "with no public value");
  });

  test(`setup writes snarkjs's bytes for a circuit that takes all of 2^15 powers on ${name}`, async () => {
    // Only the hash of the powers is at stake, so their transforms may be zeros.
    compile(name, "pragma circom 2.1.0; template Wide() { signal input x[20000]; } component main {public [x]} = Wide();");
    ours(`powersoftau new ${name} 15 0.ptau`);
    const plain = fs.readFileSync("0.ptau");
    const g1 = name === "bn128" ? 64 : 96;
    const prepared = [[12, g1, 17], [13, 2 * g1, 16], [14, g1, 16], [15, g1, 16]].map(([kind, size, bits]) => {
      const section = Buffer.alloc(12 + size * (2 ** bits - 1));
      section.writeUInt32LE(kind);
      section.writeUInt32LE(section.length - 12, 4);
      return section;
    });
    plain.writeUInt32LE(11, 8);
    const { G1 } = await snarkjs.curves.getCurveFromName(name);
    // The power from which snarkjs reaches beyond the last one takes several values.
    for (const factor of [1, 2, 3, 4]) {
      plain.set(G1.toAffine(G1.timesScalar(G1.g, factor)), 48 + g1 / 2 + (2 ** 15 - 1) * g1);
      fs.writeFileSync("p.ptau", Buffer.concat([plain, ...prepared]));
      ours("groth16 setup c.r1cs p.ptau 0.zkey");
      await snarkjs.zKey.newZKey("c.r1cs", "p.ptau", "theirs.zkey");
      assertSame("0.zkey", "theirs.zkey");
    }
  });
}
