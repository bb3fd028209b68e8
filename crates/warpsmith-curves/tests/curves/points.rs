//! Points and scalars from outside.

use ark_ec::short_weierstrass::Affine;
use warpsmith_curves::{Bls12_381, Bn254, Curve, Error, G1, G2, Montgomery, Plain, Point};

fn bytes_are_checked<P: Point>(has_cofactor: bool) {
    for point in [P::generator(), P::infinity()] {
        assert_eq!(P::from_bytes(&point.to_bytes()).unwrap(), point);
    }
    let mut bytes = P::generator().to_bytes();
    assert!(matches!(P::from_bytes(&bytes[1..]), Err(Error::Length { .. })));
    bytes[0] ^= 2;
    assert!(matches!(P::from_bytes(&bytes), Err(Error::NotOnCurve)));
    bytes[size_of::<P>() - 1] = 0xff;
    assert!(matches!(P::from_bytes(&bytes), Err(Error::NotReduced)));
    assert!(matches!(bytemuck::pod_read_unaligned::<P>(&bytes).check(), Err(Error::NotReduced)));

    let on_curve = (1u64..).find_map(|x| Affine::get_point_from_x_unchecked(x.into(), true)).unwrap();
    let read = P::from_bytes(&P::from_affine(on_curve).to_bytes());
    assert_eq!(matches!(read, Err(Error::NotInSubgroup)), has_cofactor);
}

#[test]
fn only_points_of_the_group_are_read() {
    bytes_are_checked::<G1<Bn254>>(false);
    bytes_are_checked::<G2<Bn254>>(true);
    bytes_are_checked::<G1<Bls12_381>>(true);
    bytes_are_checked::<G2<Bls12_381>>(true);
}

#[test]
fn bytes_are_plain_and_little_endian() {
    assert_eq!(bytemuck::pod_collect_to_vec::<_, u64>(&G1::<Bn254>::generator().to_bytes()), [1, 0, 0, 0, 2, 0, 0, 0]);
}

#[test]
fn scalars_are_below_the_order_and_montgomery_ones_are_those_of_arkworks() {
    assert_eq!(Plain::<Bn254>::new(Bn254::order().value()), None);
    let seven = Montgomery::from(Plain::<Bn254>::from(7));
    assert_eq!(bytemuck::cast::<_, [u64; 4]>(seven), ark_bn254::Fr::from(7).0.0);
    assert_eq!(Plain::from(seven).value(), 7.into());
}
