//! Works out the balance of an account after each payment in a ledger.

#[cfg(test)]
mod tests;

use balances_kernels::{SHARED_BYTES, THREADS, add_up};
use warpsmith_primitives::{OneToMany, Result, RowOrder};
use warpsmith_runtime::{Device, Launch};

const ACCOUNTS: u32 = 8;

fn main() -> anyhow::Result<()> {
    let device = Device::best().unwrap_or_else(|reason| {
        eprintln!("{reason}; using the emulator");
        Device::emulated(1)
    });
    let (accounts, amounts) = ([3, 5, 3, 3, 5], [100, 20, -30, 5, -25]);
    let balances = balances(&device, &accounts, &amounts)?;
    println!("on {}:", device.info().name);
    for ((account, amount), balance) in accounts.iter().zip(amounts).zip(balances) {
        println!("account {account} {amount:+5} = {balance:4}");
    }
    Ok(())
}

fn balances(device: &Device, accounts: &[u32], amounts: &[i64]) -> Result<Vec<i64>> {
    let stream = device.stream();
    let payments: Vec<u32> = (0..).take(amounts.len()).collect();
    let (accounts, amounts, payments) = (stream.upload(accounts)?, stream.upload(amounts)?, stream.upload(&payments)?);

    let mut by_account = OneToMany::new(&stream, ACCOUNTS, payments.len() as u32)?;
    by_account.build(&stream, &accounts, payments.view(), RowOrder::Stable)?;

    let mut balances = stream.alloc(amounts.len())?;
    let launch = Launch::exact(ACCOUNTS as usize, THREADS).shared_bytes(SHARED_BYTES);
    stream.launch(launch, add_up(by_account.view(), amounts.view(), balances.view_mut()))?;

    by_account.check(&stream)?;
    Ok(balances.to_vec()?)
}
