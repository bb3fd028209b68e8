use warpsmith_primitives::Error;

use super::*;

/// The emulator, under three orders of threads, and the GPU if there is one.
fn devices() -> impl Iterator<Item = Device> {
    (1..=3).map(Device::emulated).chain(Device::best().ok())
}

#[test]
fn balances_match_a_plain_loop() {
    // Squares leave some accounts empty, and give others more payments than a block has threads.
    let accounts: Vec<u32> = (0..1001).map(|payment| payment * payment % ACCOUNTS).collect();
    let amounts: Vec<i64> = (0..1001).map(|payment| payment * 37 % 201 - 100).collect();
    let mut totals = [0; ACCOUNTS as usize];
    let mut expected = Vec::new();
    for (&account, amount) in accounts.iter().zip(&amounts) {
        totals[account as usize] += amount;
        expected.push(totals[account as usize]);
    }
    for device in devices() {
        assert_eq!(balances(&device, &accounts, &amounts).unwrap(), expected, "{device:?}");
    }
}

#[test]
fn an_unknown_account_is_an_error() {
    for device in devices() {
        assert!(matches!(balances(&device, &[0, ACCOUNTS], &[1, 1]), Err(Error::KeyOutOfRange { .. })));
    }
}
