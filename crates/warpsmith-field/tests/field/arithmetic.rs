//! The results of each operation.

use ark_ff::{BigInt, PrimeField};
use fastrand::Rng;
use num_bigint::BigUint;
use warpsmith_field::{Batch, Element, Field, Gates};
use warpsmith_tests::{devices, for_each_seed};

use crate::{BN254, MODULI, assert_same, element, elements, field, number, on_each_backend, random, run};

/// Every pair of 0, 1, 2, the numbers either side of each word's end, and their negatives; then random pairs.
fn operands(p: &BigUint, rng: &mut Rng) -> (Vec<BigUint>, Vec<BigUint>) {
    let word_ends = (1..=8).map(|words| BigUint::from(1u8) << (32 * words)).flat_map(|end| [&end - 1u8, end]);
    let edges = (0..3u8).map(BigUint::from).chain([p / 2u8]).chain(word_ends).map(|edge| edge % p);
    let edges: Vec<_> = edges.flat_map(|edge| [(p - &edge) % p, edge]).collect();
    let pairs = edges.iter().flat_map(|a| edges.iter().map(|b| (a.clone(), b.clone())));
    pairs.chain((0..1001).map(|_| (random(rng) % p, random(rng) % p))).unzip()
}

fn for_each_modulus(test: impl Fn(u64, &BigUint, &mut Rng)) {
    for_each_seed(2, |seed| {
        let mut rng = Rng::with_seed(seed);
        let unplanned: Vec<_> = (0..3).map(|_| random(&mut rng) | BigUint::from(3u8)).collect();
        MODULI.map(number).iter().chain(&unplanned).for_each(|p| test(seed, p, &mut rng));
    });
}

#[test]
fn each_operation_equals_big_integers() {
    for_each_modulus(|seed, p, rng| {
        let (xs, ys) = operands(p, rng);
        let (a, b, shift) = (&elements(&xs)[..], &elements(&ys)[..], BigUint::from(1u8) << 256u32);
        let unshift = shift.modinv(p).unwrap();
        let check = |name: &str, batch, exact: &dyn Fn(&BigUint, &BigUint) -> BigUint| {
            let expected: Vec<_> = xs.iter().zip(&ys).map(|(x, y)| element(&(exact(x, y) % p))).collect();
            on_each_backend(seed, |backend| {
                let found = run(&field(p), backend, batch).unwrap();
                assert_same(&found, &expected, &format!("{name} modulo {p:x} on {backend:?}"));
            });
        };
        check("add", Batch::Add(a, b), &|x, y| x + y);
        check("subtract", Batch::Subtract(a, b), &|x, y| p + x - y);
        check("negate", Batch::Negate(b), &|_, y| p - y);
        check("multiply", Batch::Multiply(a, b), &|x, y| x * y);
        check("square", Batch::Square(b), &|_, y| y * y);
        check("to Montgomery form", Batch::ToMontgomery(b), &|_, y| y * &shift);
        check("from Montgomery form", Batch::FromMontgomery(b), &|_, y| y * &unshift);
        check("Montgomery product", Batch::MontgomeryMultiply(a, b), &|x, y| x * y * &unshift);
    });
}

#[test]
fn powers_and_inverses_equal_big_integers() {
    for_each_modulus(|seed, p, rng| {
        let (_, mut bases) = operands(p, rng);
        bases.drain(40..bases.len() - 21);
        for exponent in [0u8.into(), 1u8.into(), 5u8.into(), p - 1u8, number(MODULI[8]), random(rng)] {
            let expected: Vec<_> = bases.iter().map(|base| element(&base.modpow(&exponent, p))).collect();
            on_each_backend(seed, |backend| {
                let found = run(&field(p), backend, Batch::Power(&elements(&bases), element(&exponent))).unwrap();
                assert_same(&found, &expected, &format!("power {exponent:x} modulo {p:x} on {backend:?}"));
            });
        }

        let invertible =
            operands(p, rng).1.into_iter().skip(1500).filter_map(|x| Some((element(&x), element(&x.modinv(p)?))));
        let (units, inverses): (Vec<_>, Vec<_>) = invertible.unzip();
        assert!(units.len() > 100);
        on_each_backend(seed, |backend| {
            let found = run(&field(p), backend, Batch::Invert(&units)).unwrap();
            assert_same(&found, &inverses, &format!("inverse modulo {p:x} on {backend:?}"));
        });
    });
}

fn equals_arkworks<F: PrimeField<BigInt = BigInt<4>>>(montgomery_form: fn(F) -> BigInt<4>) {
    let (xs, ys) = operands(&F::MODULUS.into(), &mut Rng::with_seed(1));
    let (xs, ys): (Vec<F>, Vec<F>) =
        xs.into_iter().zip(ys).map(|(x, y)| (F::from(x), F::from(y))).filter(|(_, y)| !y.is_zero()).unzip();
    let plain = |x: &F| Element(x.into_bigint().0);
    let (a, b): (Vec<_>, Vec<_>) = (xs.iter().map(plain).collect(), ys.iter().map(plain).collect());
    let check = |name, batch, exact: &dyn Fn(F, F) -> BigInt<4>| {
        let expected: Vec<_> = xs.iter().zip(&ys).map(|(&x, &y)| Element(exact(x, y).0)).collect();
        let field = Field::new(Element(F::MODULUS.0)).unwrap();
        on_each_backend(1, |backend| assert_same(&run(&field, backend, batch).unwrap(), &expected, name));
    };
    check("add", Batch::Add(&a[..], &b[..]), &|x, y| (x + y).into_bigint());
    check("subtract", Batch::Subtract(&a, &b), &|x, y| (x - y).into_bigint());
    check("negate", Batch::Negate(&a), &|x, _| (-x).into_bigint());
    check("multiply", Batch::Multiply(&a, &b), &|x, y| (x * y).into_bigint());
    check("square", Batch::Square(&a), &|x, _| x.square().into_bigint());
    check("power", Batch::Power(&a, 77.into()), &|x, _| x.pow([77]).into_bigint());
    check("invert", Batch::Invert(&b), &|_, y| y.inverse().unwrap().into_bigint());
    check("to Montgomery form", Batch::ToMontgomery(&a), &|x, _| montgomery_form(x));
}

#[test]
fn each_operation_equals_arkworks() {
    equals_arkworks::<ark_bn254::Fr>(|x| x.0);
    equals_arkworks::<ark_secp256r1::Fq>(|x| x.0);
}

#[test]
fn the_second_factor_of_a_product_may_be_any_number() {
    for_each_modulus(|_, p, rng| {
        let (modulus, unshift) = (field(p).modulus(), (BigUint::from(1u8) << 256u32).modinv(p).unwrap());
        for x in operands(p, rng).1 {
            let any = random(rng);
            let (a, b, expected) = (element(&x), element(&any), element(&(&x * &any * &unshift % p)));
            let found = [modulus.multiply(a, b), modulus.for_host().multiply(a, b)];
            assert_eq!(found, [expected; 2], "{x:x} · {any:x} modulo {p:x}");
        }
    });
}

#[test]
fn gates_hold_exactly_when_their_result_is_right() {
    for_each_modulus(|seed, p, rng| {
        let (xs, ys) = operands(p, rng);
        let operations: Vec<u8> = xs.iter().map(|_| rng.u8(..2)).collect();
        let results =
            xs.iter().zip(&ys).zip(&operations).map(|((x, y), &op)| if op == Gates::ADD { x + y } else { x * y } % p);
        let claim = |result: BigUint| {
            let claimed = if rng.bool() { result.clone() } else { (&result ^ BigUint::from(1u8) << rng.u8(..)) % p };
            (element(&claimed), u8::from(claimed == result))
        };
        let (c, expected): (Vec<_>, Vec<_>) = results.map(claim).unzip();
        on_each_backend(seed, |backend| {
            let (gates, mut verdicts) = (
                Gates { a: &elements(&xs)[..], b: &elements(&ys), c: &c, operations: &operations[..] },
                vec![9; c.len()],
            );
            field(p).check_gates(backend, gates, &mut verdicts).unwrap();
            assert_eq!(verdicts, expected, "modulo {p:x} on {backend:?}");
        });
    });
}

#[test]
fn batches_of_every_shape_pass_through_a_device_whole() {
    let field = field(&number(BN254));
    for len in [0, 1, 2, 31, 33, 255, 257, 1025, (1 << 16) + 1, (5 << 16) + 3] {
        let (a, expected): (Vec<_>, Vec<_>) = (0..len).map(|i| (Element::from(i), Element::from(2 * i))).unzip();
        on_each_backend(len, |backend| {
            assert_same(&run(&field, backend, Batch::Add(&a, &a)).unwrap(), &expected, "doubling")
        });
    }
}

#[test]
fn queued_batches_chain_in_place_and_leave_their_neighbours() {
    let field = field(&number(BN254));
    for stream in devices(1).iter().map(|device| device.stream()) {
        let mut items = stream.upload(&Vec::from_iter((0..9).map(Element::from))).unwrap();
        let part = items.view_mut().range(1..8);
        let first = field.queue(&stream, Batch::Square(part.read_only()), part).unwrap();
        let second = field.queue(&stream, Batch::Add(part.read_only(), part.read_only()), part).unwrap();
        assert_eq!((first.wait(), second.wait()), (Ok(()), Ok(())));
        assert_eq!(items.to_vec().unwrap(), [0, 2, 8, 18, 32, 50, 72, 98, 8].map(Element::from));
    }
}
