use warpsmith_tests::devices;

use super::*;

#[test]
fn it_agrees_with_the_host_and_converges_as_linear_elements_should() {
    for device in devices(1) {
        let [_, coarse, fine] = [2, 9, 18].map(|cells| {
            let report = solve_and_check(&device, &Mesh::unit_square(cells)).unwrap();
            assert_eq!(report.unknowns, u64::from(cells - 1).pow(2));
            report.solution_error
        });
        // Cells of half the size leave about a quarter of the error.
        assert!(fine < 0.01 && (3.0..5.0).contains(&(coarse / fine)), "{device:?}: {coarse}, then {fine}");
    }
}
