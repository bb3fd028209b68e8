//! Proofs from each back end, against keys that the harness makes and a pairing check of this file's own.

use ark_ec::pairing::Pairing;
use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ff::{Field, Zero};
use fastrand::Rng;
use num_bigint::BigUint;
use serde_json::Value;
use warpsmith_curves::{Bls12_381, Bn254, Curve};
use warpsmith_groth16::{Error, Proof, Prover, ProvingKey, PublicValues, TestKeys, Verdict, VerifyingKey};
use warpsmith_r1cs::Witness;
use warpsmith_runtime::Device;
use warpsmith_tests::circuits::{self, Case, Container, edgy, uniform};
use warpsmith_tests::keys::{self, Keys};
use warpsmith_tests::{devices, gpu};

const PUBLIC: usize = 2;

struct Fixture {
    case: Case,
    keys: Keys,
    key: ProvingKey,
}

fn saved(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn open(bytes: &[u8]) -> Result<ProvingKey, Error> {
    ProvingKey::open(saved(bytes))
}

impl Fixture {
    fn new<C: Curve>(wires: u32, constraints: usize, draw: fn(&mut Rng, &BigUint) -> BigUint) -> Self {
        let mut rng = Rng::with_seed(5);
        let mut shapes: Vec<_> = (0..constraints).map(|_| [rng.usize(..3), rng.usize(1..3), rng.usize(1..3)]).collect();
        // These take a warp on a GPU.
        (shapes[1], shapes[2]) = ([70, 1, 1], [2, 33, 1]);
        let case = Case::new(&mut rng, circuits::prime(C::NAME), wires, &shapes, draw);
        let keys = Keys::new(&mut rng, &case.system, PUBLIC);
        Self { key: open(&keys.proving.bytes()).unwrap(), case, keys }
    }

    fn witness(&self, values: &[BigUint]) -> Witness {
        Witness::read(&Container::wtns(&self.case.system.prime, values).bytes()[..]).unwrap()
    }

    fn prove(&self, device: Option<&Device>) -> [Value; 2] {
        let prover =
            device.map_or_else(|| Prover::on_cpu(&self.key), |device| Prover::on_device(&self.key, device).unwrap());
        let (proof, public) = prover.prove(&self.witness(&self.case.witness)).unwrap();
        [public.to_json(), proof.to_json()].map(|json| serde_json::from_str(&json).unwrap())
    }

    fn verify(&self, [public, proof]: &[Value; 2]) -> Verdict {
        let key = VerifyingKey::read(self.keys.verifying.as_bytes()).unwrap();
        let public = PublicValues::read(public.to_string().as_bytes()).unwrap();
        key.verify(&public, &Proof::read(proof.to_string().as_bytes()).unwrap()).unwrap()
    }

    fn assert_holds<C: Curve>(&self, files: &[Value; 2]) {
        let ([public, proof], key) = (files, serde_json::from_str::<Value>(&self.keys.verifying).unwrap());
        let public: Vec<_> = public.as_array().unwrap().iter().map(number).collect();
        assert_eq!(public, self.case.witness[1..=PUBLIC]);
        let terms =
            public.into_iter().zip(1..).map(|(value, wire)| point::<C::G1>(&key["IC"][wire]) * C::Fr::from(value));
        let inputs: Affine<C::G1> = terms.fold(point(&key["IC"][0]), |sum, term| (sum + term).into());
        let left = [-point::<C::G1>(&proof["pi_a"]), point(&key["vk_alpha_1"]), inputs, point(&proof["pi_c"])];
        let right = [&proof["pi_b"], &key["vk_beta_2"], &key["vk_gamma_2"], &key["vk_delta_2"]].map(point::<C::G2>);
        assert!(C::Pairing::multi_pairing(left, right).is_zero());
        assert_eq!(self.verify(files), Verdict::Valid);
    }
}

fn number(json: &Value) -> BigUint {
    json.as_str().unwrap().parse().unwrap()
}

fn point<G: SWCurveConfig>(json: &Value) -> Affine<G> {
    let [x, y, z] = [0, 1, 2].map(|index| {
        let parts = json[index].as_array().cloned().unwrap_or_else(|| vec![json[index].clone()]);
        G::BaseField::from_base_prime_field_elems(parts.iter().map(|part| number(part).into())).unwrap()
    });
    if z.is_zero() { Affine::identity() } else { Affine::new(x, y) }
}

fn proofs_hold<C: Curve>() {
    let fixture = Fixture::new::<C>(9, 5, edgy);
    let on_cpu = fixture.prove(None);
    fixture.assert_holds::<C>(&on_cpu);
    for device in devices(1) {
        let proved = fixture.prove(Some(&device));
        fixture.assert_holds::<C>(&proved);
        assert!(["pi_a", "pi_b", "pi_c"].iter().all(|name| proved[1][name] != on_cpu[1][name]), "blinding is fresh");
    }
    if let Some(gpu) = gpu().filter(|_| std::env::var_os("WARPSMITH_SMALL").is_none()) {
        for draw in [edgy, uniform] {
            let fixture = Fixture::new::<C>(5000, 3000, draw);
            fixture.assert_holds::<C>(&fixture.prove(Some(&gpu)));
        }
    }
}

#[test]
fn proofs_hold_on_bn254() {
    proofs_hold::<Bn254>();
}

#[test]
fn proofs_hold_on_bls12_381() {
    proofs_hold::<Bls12_381>();
}

fn outside_subgroup<G: SWCurveConfig>() -> Value {
    let point = (1u64..).find_map(|x| Affine::<G>::get_point_from_x_unchecked(x.into(), true)).unwrap();
    serde_json::from_str(&keys::json(point)).unwrap()
}

fn changes_are_refused<C: Curve>(g1_has_cofactor: bool) {
    let fixture = Fixture::new::<C>(9, 5, uniform);
    let [public, proof] = fixture.prove(None);
    let plus = |json: &Value, more: &BigUint| Value::from((number(json) + more).to_string());
    let (one, order) = (&BigUint::from(1u8), &fixture.case.system.prime);
    let limbs = <C::G1 as ark_ec::CurveConfig>::BaseField::characteristic();
    let prime = &BigUint::from_bytes_le(bytemuck::cast_slice(limbs));
    let changes = [
        (0, "/0", plus(&public[0], one), "does not hold"),
        (0, "/1", plus(&public[1], order), "public value 1 is not below the prime"),
        (0, "/1", plus(&public[1], &(one << 256)), "public value 1 is not below the prime"),
        (1, "/pi_a", proof["pi_c"].clone(), "does not hold"),
        (1, "/pi_a", serde_json::json!(["0", "1", "0"]), "does not hold"),
        (1, "/pi_a", serde_json::json!(["0", "0", "1"]), "pi_a is wrong: the point is not on the curve"),
        (1, "/pi_a", proof["pi_b"].clone(), "other group"),
        (1, "/pi_a/2", "2".into(), "its z is not 1"),
        (1, "/pi_c/0", plus(&proof["pi_c"][0], one), "pi_c is wrong: the point is not on the curve"),
        (1, "/pi_c/0", plus(&proof["pi_c"][0], prime), "not below the prime"),
        (1, "/pi_b/1/1", plus(&proof["pi_b"][1][1], one), "pi_b is wrong: the point is not on the curve"),
        (1, "/pi_b", outside_subgroup::<C::G2>(), "outside its subgroup"),
        (
            1,
            "/pi_c",
            outside_subgroup::<C::G1>(),
            if g1_has_cofactor { "outside its subgroup" } else { "does not hold" },
        ),
    ];
    for (file, place, value, reason) in changes {
        let mut files = [public.clone(), proof.clone()];
        *files[file].pointer_mut(place).unwrap() = value;
        let verdict = fixture.verify(&files);
        assert!(matches!(&verdict, Verdict::Invalid(given) if given.contains(reason)), "{place}: {verdict:?}");
    }
}

#[test]
fn a_changed_proof_or_public_value_is_refused() {
    changes_are_refused::<Bn254>(false);
    changes_are_refused::<Bls12_381>(true);
}

#[test]
fn a_witness_that_does_not_fit_gives_no_proof() {
    let fixture = Fixture::new::<Bn254>(9, 5, uniform);
    let values = &fixture.case.witness;
    let with =
        |wire: usize, value: BigUint| fixture.witness(&[&values[..wire], &[value], &values[wire + 1..]].concat());
    let other_prime = Witness::read(&Container::wtns(&circuits::prime("bls12381"), values).bytes()[..]).unwrap();
    for (witness, cause) in [
        (with(5, 7u8.into()), "does not satisfy"),
        (with(0, 7u8.into()), "wire 0"),
        (with(8, fixture.case.system.prime.clone()), "wire 8 is not below the prime"),
        (fixture.witness(&values[..8]), "too few values"),
        (other_prime, "for the prime bls12381, and the key for bn128"),
    ] {
        let error = Prover::on_cpu(&fixture.key).prove(&witness).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_cut_or_forged_key_is_refused_by_its_fault() {
    // Offsets in the header.
    const WIRES: usize = 72;
    const ALPHA: usize = 84;
    let key = Fixture::new::<Bn254>(9, 5, uniform).keys.proving;
    let word = |section, offset, word| key.clone().with_word(section, offset, word).bytes();
    let bytes = key.bytes();
    for (file, cause) in [
        (Vec::new(), "empty"),
        (bytes[..bytes.len() / 2].into(), "cut off"),
        (key.clone().without(7).bytes(), "no section of points for B in G2"),
        (word(1, 0, 2), "PLONK"),
        (word(2, 0, 1 << 30), "a prime of 1073741824 bytes"),
        (word(2, 4, 3), "neither BN254 nor BLS12-381"),
        (word(2, WIRES, 1 << 27), "too short for its count"),
        (word(2, WIRES, u32::MAX), "the limit"),
        (word(2, WIRES + 4, 9), "cannot be right"),
        (word(2, WIRES + 4, 1), "64 bytes more"),
        (word(2, WIRES + 8, 7), "cannot be right"),
        (word(2, WIRES + 8, 1 << 27), "too short for its count"),
        (word(2, ALPHA, 3), "alpha is wrong: the point is not on the curve"),
        (word(4, 0, u32::MAX), "too short for its count"),
        (word(4, 4, 2), "coefficient 0 is in neither A nor B"),
        (word(4, 8, 8), "a row that the key does not have"),
        (word(4, 12, 9), "a wire that the key does not have"),
        (word(4, 44, u32::MAX), "coefficient 0 is not below the prime"),
        (word(7, 128, 3), "point 1 in the section of points for B in G2 is wrong"),
        (word(9, 28, u32::MAX), "a coordinate is not below the prime"),
    ] {
        let error = open(&file).unwrap_err().to_string();
        assert!(error.contains(cause), "`{cause}` is not in: {error}");
    }
}

#[test]
fn a_damaged_key_gives_an_error_or_a_proof_that_holds() {
    let (fixture, mut rng) = (Fixture::new::<Bn254>(9, 5, uniform), Rng::with_seed(6));
    let (intact, witness) = (fixture.keys.proving.bytes(), fixture.witness(&fixture.case.witness));
    let mut refused = 0;
    for _ in 0..100 {
        let mut bytes = intact.clone();
        bytes[rng.usize(..intact.len())] ^= 1 << rng.u8(..8);
        match open(&bytes).and_then(|key| Prover::on_cpu(&key).prove(&witness)) {
            Ok((proof, public)) => assert!(fixture.key.verifying_key().verify(&public, &proof).unwrap().is_valid()),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 90);
}

fn test_keys_are_refused<C: Curve>() {
    let fixture = Fixture::new::<C>(9, 5, uniform);
    let (system, mut rng) = (&fixture.case.system, Rng::with_seed(7));
    let [tau, a, b, g, d] = [(); 5].map(|()| uniform(&mut rng, &system.prime));
    let (one, minus) = (&BigUint::from(1u8), |secret: &BigUint| &system.prime - secret);
    let keys = |[alpha, beta, gamma, delta]: [&BigUint; 4]| {
        Keys::with_secrets([&tau, alpha, beta, gamma, delta].map(BigUint::clone), system, PUBLIC)
    };
    for (secrets, weakness) in [
        ([&a, &b, one, one], "delta is gamma"),
        ([&a, &b, &g, &g], "delta is gamma"),
        ([&a, &b, &g, &minus(&g)], "delta is gamma"),
        ([&a, &b, &(&g * 7u8), &(&g * 32u8)], "delta is gamma"),
        ([&a, &b, &g, one], "delta is the generator"),
        ([&a, &b, &g, &minus(&(one * 19u8))], "delta is the generator"),
        ([one, &b, one, &d], "alpha is the generator"),
        ([&a, one, one, &d], "beta is the generator"),
        ([&a, &g, &g, &d], "beta is gamma"),
        ([&a, &minus(&d), &g, &d], "beta is delta"),
    ] {
        let keys = keys(secrets);
        let (zkey, json) = (saved(&keys.proving.bytes()), keys.verifying.as_bytes());
        for error in [ProvingKey::open(&zkey).unwrap_err(), VerifyingKey::read(json).unwrap_err()] {
            assert!(matches!(&error, Error::TestKey(found) if found.contains(weakness)), "{weakness}: {error}");
        }
        let prover = Prover::on_cpu(&ProvingKey::open_with(&zkey, TestKeys::Allow).unwrap());
        let (proof, public) = prover.prove(&fixture.witness(&fixture.case.witness)).unwrap();
        assert!(VerifyingKey::read_with(json, TestKeys::Allow).unwrap().verify(&public, &proof).unwrap().is_valid());
    }

    // After a contribution, snarkjs's gamma is still the generator.
    let honest = keys([&a, &b, one, &d]);
    open(&honest.proving.bytes()).unwrap();
    let key: Value = serde_json::from_str(&honest.verifying).unwrap();
    let opposite = serde_json::from_str(&keys::json(-point::<C::G1>(&key["IC"][1]))).unwrap();
    for (point, weakness) in [
        (serde_json::json!(["0", "1", "0"]), "IC[2] is the point at infinity"),
        (key["IC"][0].clone(), "IC[2] is an earlier IC"),
        (opposite, "IC[2] is an earlier IC"),
    ] {
        let mut key = key.clone();
        key["IC"][2] = point;
        let error = VerifyingKey::read(key.to_string().as_bytes()).unwrap_err();
        assert!(matches!(&error, Error::TestKey(found) if found.contains(weakness)), "{weakness}: {error}");
    }
    for name in ["vk_beta_2", "vk_gamma_2", "vk_delta_2"] {
        let mut key = key.clone();
        key[name] = serde_json::json!([["0", "0"], ["1", "0"], ["0", "0"]]);
        let error = VerifyingKey::read_with(key.to_string().as_bytes(), TestKeys::Allow).unwrap_err();
        assert!(error.to_string().contains("at infinity"), "{name}: {error}");
    }
}

#[test]
fn a_key_that_lets_anyone_forge_proofs_is_taken_only_on_request() {
    test_keys_are_refused::<Bn254>();
    test_keys_are_refused::<Bls12_381>();
}
